package plugins

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// entry is one item of a plan's normalizers, filters or page plugins.
type entry struct {
	Plugin
	kind pb.Kind
}

func (e entry) isStock() bool { return len(e.Run) == 0 }

// programKey is the same for entries that one process can serve. All stock plugins share one.
func (e entry) programKey() string {
	if e.isStock() {
		return ""
	}
	return fmt.Sprintf("%q %q %q %q", e.Run, e.Env, e.Dir, e.SHA256)
}

func (e entry) path(name string) string { return settings.PathIn(e.Dir, name) }

func (e entry) place(key string) schema.Position { return settings.Places(e.Places).Nearest(key) }

func (e entry) problem(key, code, fix, format string, args ...any) schema.Problem {
	return schema.Problem{At: e.place(key), Field: strings.Split(key, "."), Code: code, What: fmt.Sprintf(format, args...), Fix: fix}
}

var checksumPattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

func (e entry) checkKeys() schema.Problems {
	var problem schema.Problem
	switch {
	case e.kind != pb.Kind_KIND_FILTER && e.kind != pb.Kind_KIND_NORMALIZER && len(e.Run) == 0:
		problem = e.problem("run", "plugin-source", "write run: [PROGRAM, ARGUMENT...]", "run names no program")
	case (e.Uses == "") == e.isStock():
		problem = e.problem("", "plugin-source", "write uses: for a stock plugin, or run: for a program", "a %s needs either uses or run", wire.Word(e.kind))
	case e.isStock() && len(e.Env) > 0:
		problem = e.problem("env", "plugin-source", "remove it", "env goes with run, not with uses")
	case e.isStock() && e.SHA256 != "":
		problem = e.problem("sha256", "plugin-source", "remove it", "sha256 goes with run, not with uses")
	case e.SHA256 != "" && !checksumPattern.MatchString(e.SHA256):
		problem = e.problem("sha256", "bad-value", "use what sha256sum prints for the file", "sha256 must be 64 hexadecimal digits")
	default:
		return nil
	}
	return schema.Problems{problem}
}

// choose picks the entry's plugin from those that its program serves.
func (e entry) choose(served []*pb.Description) (*pb.Description, schema.Problems) {
	var names []string
	var fitting []*pb.Description
	for _, description := range served {
		if description.Kind == e.kind {
			names = append(names, description.Name)
			if !e.isStock() || description.Name == e.Uses {
				fitting = append(fitting, description)
			}
		}
	}
	kind := wire.Word(e.kind)
	other := slices.IndexFunc(served, func(d *pb.Description) bool { return !e.isStock() || d.Name == e.Uses })
	var problem schema.Problem
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		problem = e.problem("run", "plugin-kind", "give the program an argument that picks one", "the program serves several %ss: %s", kind, strings.Join(names, ", "))
	case !e.isStock():
		problem = e.problem("run", "plugin-kind", "move it to "+planKeys[served[other].Kind], "the program serves no %s", kind)
	case other >= 0:
		problem = e.problem("uses", "plugin-kind", "move it to "+planKeys[served[other].Kind], "%s is a %s, not a %s", e.Uses, wire.Word(served[other].Kind), kind)
	default:
		problem = e.problem("uses", "unknown-plugin", text.Suggest(e.Uses, "stock "+kind+"s", names), "there is no stock %s named %q", kind, e.Uses)
	}
	return nil, schema.Problems{problem}
}
