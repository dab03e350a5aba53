package main

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/schema"
)

// globalFlags hold for every command.
type globalFlags struct {
	Memory memorySize `default:"256MiB" env:"CRAWLPLAN_MEMORY" placeholder:"SIZE" help:"The memory for sorting and buffers: ${default} by default. More also lets more cores work at once."`
}

func (f globalFlags) apply(ctx context.Context) context.Context {
	return table.WithMemory(ctx, int64(f.Memory))
}

type memorySize schema.Size

func (m *memorySize) UnmarshalText(text []byte) error {
	const least schema.Size = 1 << 20
	size, err := schema.ParseSize(string(text))
	if *m = memorySize(size); err == nil && size < least {
		return fmt.Errorf("%s is below the least, which is %s", text, least)
	}
	return err
}
