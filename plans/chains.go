package plans

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/imports"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	// maxRuleFile is a little past the plugins' own limit, so that they are the ones to refuse a larger file.
	maxRuleFile = 257 << 20
	// largeRuleFile is the size from which a command leaves a file's rules to the plugin that will load them.
	largeRuleFile = 256 << 10
)

// chain is the stock plugins of a URL chain, run in this process to check them. No user's program is started.
type chain struct {
	*plugins.Chain      // nil if its answers cannot be known
	outside        bool // it has rules that may not be quoted
}

// chainOf checks the plugins of a stack of layers, once for all stacks that have the same.
func (l *loader) chainOf(layers []*layer) *chain {
	lists, key := schema.Values{}, ""
	for _, name := range []string{"normalizers", "filters"} {
		if list, from := valueAt(layers, "urls", name); from != nil {
			lists[name] = list
			key += fmt.Sprintln(name, from.places.Nearest("urls."+name), from.urlsDigest)
		}
	}
	if l.chains[key] != nil {
		return l.chains[key]
	}
	checked := &chain{}
	l.chains[key] = checked
	urls, complete := l.knownPlugins(lists, layers)
	var problems schema.Problems
	checked.Chain, problems = plugins.Preview(urls, func(path string) ([]byte, error) { return l.readRules(path, checked) })
	for _, problem := range problems {
		l.add(problem)
	}
	if !complete {
		checked.Chain = nil
	}
	for _, plugin := range slices.Concat(urls.Normalizers, urls.Filters) {
		l.noteProgramFiles(plugin)
	}
	return checked
}

// knownPlugins decodes the plugins that can be checked now. It tells whether all normalizers are among them.
func (l *loader) knownPlugins(lists schema.Values, layers []*layer) (urls settings.URLs, complete bool) {
	complete = true
	decoded := map[string][]settings.Plugin{"normalizers": settings.DefaultNormalizers()}
	for name, list := range lists {
		_, from := valueAt(layers, "urls", name)
		items, listed := list.([]any)
		decoded[name] = nil
		for i, item := range items {
			plugin, err := schema.Decode[settings.Plugin](asValues(zeroed(item)))
			values := asValues(item)
			if err != nil || values == nil || dependenciesOf([]any{values["uses"], values["run"], values["sha256"]}) != 0 ||
				plugin.Uses != "" && dependenciesOf(item) != 0 {
				listed = false
				continue
			}
			l.plan.placePlugin(&plugin, from, fmt.Sprintf("urls.%s.%d", name, i))
			if l.plan.isUntrusted() || !l.hasLargeRules(plugin) {
				decoded[name] = append(decoded[name], plugin)
			}
		}
		complete = complete && (listed || name == "filters")
	}
	return settings.URLs{Normalizers: decoded["normalizers"], Filters: decoded["filters"]}, complete
}

func (l *loader) hasLargeRules(plugin settings.Plugin) bool {
	name, _ := plugin.With["file"].(string)
	if name == "" || plugin.Uses == "" {
		return false
	}
	info, err := l.stat(l.fileOf(plugin, name))
	return err == nil && !info.IsDir() && info.Size() >= largeRuleFile
}

func (l *loader) fileOf(plugin settings.Plugin, name string) file {
	return l.fileAt(settings.PathIn(plugin.Dir, name))
}

// fileAt gives the file that a path below a plugin's Dir stands for.
func (l *loader) fileAt(path string) file {
	if l.plan.copies != "" {
		return file{path, l.plan.originalPath(path)}
	}
	return file{path, filepath.Clean(settings.PathIn(l.plan.recipe.Dir, path))}
}

func (l *loader) readRules(path string, of *chain) ([]byte, error) {
	named := l.fileAt(path)
	if info, err := l.stat(named); err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, errors.New(path + " is a folder, not a file")
	}
	if !l.plan.mayQuote(named.path) {
		l.outside[named.name], of.outside = true, true
	}
	return settings.ReadAtMost(l.plan.localPath(named.path), maxRuleFile)
}

// noteProgramFiles finds the files of a user's plugin. Only the program knows which of its arguments and settings are
// files, and it may not be asked, so any that names a file counts. An absolute program is the machine's, not the plan's.
func (l *loader) noteProgramFiles(plugin settings.Plugin) {
	if len(plugin.Run) == 0 {
		return
	}
	names := slices.DeleteFunc(slices.Clone(plugin.Run), func(name string) bool {
		return filepath.IsAbs(name) || filepath.Clean(name) == "."
	})
	for _, value := range plugin.With {
		if name, ok := value.(string); ok && filepath.Clean(name) != "." && !strings.Contains(name, "\n") {
			names = append(names, name)
		}
	}
	l.noteFiles(plugin, names)
}

// noteFiles notes those of the names that are files in a program's folder, and the modules that it imports.
func (l *loader) noteFiles(plugin settings.Plugin, names []string) {
	for _, name := range names {
		if named := l.fileOf(plugin, name); settings.IsRegularFile(l.providedPath(named.path)) {
			l.named[named.path] = true
		}
	}
	command := imports.Command{Run: plugin.Run, Env: plugin.Env, Dir: l.fileOf(plugin, ".").path}
	for _, module := range imports.Find(command, l.quotablePath) {
		l.named[module] = true
	}
}

// quotablePath is providedPath for a file that the plan does not name itself. It gives "" for one that may not be read.
func (l *loader) quotablePath(path string) string {
	if actual := l.providedPath(path); l.plan.mayQuote(path) {
		return actual
	}
	return ""
}
