// Package scaffold writes the starting files of a new crawl project or a new plugin.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/crawlplan/crawlplan/plugins/sdk/python"
)

//go:embed templates
var templates embed.FS

// Plugin says what to write.
type Plugin struct {
	Dir      string    // its last element is the plugin's name
	Language string    // go or python
	Kind     string    // filter, normalizer or page
	Checkout *Checkout // for Go; with none, the author has to supply the SDK
}

// Name is the plugin's name.
func (p Plugin) Name() string { return filepath.Base(p.Dir) }

// Identifier is the name as Python can import it.
func (p Plugin) Identifier() string { return strings.ReplaceAll(p.Name(), "-", "_") }

// ShownDir is the folder as a command or a plan would name it.
func (p Plugin) ShownDir() string {
	if filepath.IsLocal(p.Dir) {
		return "./" + filepath.ToSlash(filepath.Clean(p.Dir))
	}
	return filepath.ToSlash(filepath.Clean(p.Dir))
}

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// A script with one of these names would hide a module that the SDK or the test imports.
const pythonModules = `argparse ast asyncio base64 bisect calendar collections concurrent contextlib contextvars copy copyreg
	crawlplan_sdk dataclasses datetime difflib dis enum fnmatch functools gettext google grpc heapq importlib inspect
	ipaddress json keyword linecache locale logging math numbers opcode operator os pathlib pprint queue random re reprlib select
	selectors signal site socket ssl stat string struct subprocess sys textwrap threading time token tokenize traceback types
	typing unittest urllib warnings weakref
	and as assert async await break class continue def del elif else except finally for from global if import in is
	lambda nonlocal not or pass raise return try while with yield`

// Check refuses a name with which the plugin would not work, and a folder that is in use.
func (p Plugin) Check() error {
	if !namePattern.MatchString(p.Name()) {
		return fmt.Errorf("%q cannot name a plugin: start with a letter, and use letters, digits, _ and -", p.Name())
	}
	if p.Language == "python" && slices.Contains(strings.Fields(pythonModules), p.Name()) {
		return fmt.Errorf("the name %s already means something to Python: try %[1]s_%s", p.Name(), p.Kind)
	}
	if entries, _ := os.ReadDir(p.Dir); len(entries) > 0 {
		return fmt.Errorf("%s already exists, and is not empty", p.Dir)
	}
	return nil
}

// Write makes the plugin's folder, and gives the text that tells its author what to do next.
func (p Plugin) Write() (next string, err error) {
	files := map[string][]byte{}
	switch {
	case p.Language == "python":
		files["crawlplan_sdk.py"] = []byte(python.Source())
	case p.Checkout != nil:
		files["go.sum"] = p.Checkout.sums
	}
	folder := "templates/" + p.Language
	if p.Kind == "page" {
		folder += "_page"
	}
	sources, err := fs.Glob(templates, folder+"/*")
	if err != nil {
		return "", err
	}
	if p.Language == "go" {
		sources = append(sources, "templates/go.mod.tmpl")
	}
	names := strings.NewReplacer("test_NAME", "test_"+p.Identifier(), "NAME", p.Name(), ".tmpl", "")
	for _, source := range sources {
		if files[names.Replace(path.Base(source))], err = p.render(source); err != nil {
			return "", err
		}
	}
	if err := CreateAll(io.Discard, p.Dir, files); err != nil {
		return "", err
	}
	advice, err := p.render("templates/next.tmpl")
	return string(advice), err
}

func (p Plugin) render(source string) ([]byte, error) {
	var text bytes.Buffer
	err := template.Must(template.ParseFS(templates, source)).Execute(&text, p)
	return text.Bytes(), err
}
