package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"

	"github.com/alecthomas/kong"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/schema"
)

// globalFlags hold for every command.
type globalFlags struct {
	Version kong.VersionFlag `help:"Print the version."`
	Memory  memorySize       `default:"256MiB" env:"CRAWLPLAN_MEMORY" placeholder:"SIZE" help:"The memory for sorting, buffers and the pages in flight: ${default} by default. The process takes up to twice as much. More also lets more cores work at once."`

	CPUProfile string `hidden:"" placeholder:"FILE" help:"Write a CPU profile, for go tool pprof."`
}

// apply runs a command with the memory limit and the profiler that the flags ask for.
func (f globalFlags) apply(ctx context.Context, command func(context.Context) error) error {
	if f.CPUProfile != "" {
		file, err := os.Create(f.CPUProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	memory.LimitHeap(int64(f.Memory))
	return command(memory.WithBudget(ctx, int64(f.Memory)))
}

type memorySize schema.Size

func (m *memorySize) UnmarshalText(text []byte) error {
	const least schema.Size = memory.Least
	size, err := schema.ParseSize(string(text))
	*m = memorySize(size)
	if err == nil && size < least {
		return fmt.Errorf("%s is below the least, which is %s", text, least)
	}
	return err
}

// release is set by the linker in a release archive.
var release string

func version() string {
	name := release
	if build, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = build.Main.Version
	}
	return fmt.Sprintf("%s (stored format %d, %s, %s/%s)", name, crawl.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
