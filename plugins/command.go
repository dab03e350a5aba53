package plugins

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/imports"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// stockRevision stands for the stock plugins' code in a chain's digest. Raising it makes crawls go over their
// stored links again.
const stockRevision = "stock 2"

// command is how to start a plugin's program.
type command struct {
	name string // for messages
	path string
	args []string
	dir  string
	env  []string

	identity []string          // what the chain's digest knows of the program: no paths
	code     string            // the user's program, or the script if that is an interpreter
	checksum string            // of code
	modules  map[string]string // the checksums of the local modules that it imports, by path
}

// inheritedEnv is all of the host's environment that a plugin sees.
func inheritedEnv() (env []string) {
	for _, name := range []string{
		"PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "GOCOVERDIR",
		"SYSTEMROOT", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "LOCALAPPDATA", "APPDATA",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (e entry) command() (command, schema.Problems, error) {
	if e.isStock() {
		self, err := os.Executable()
		return command{name: "stock", path: self, args: []string{stockFlag}, env: inheritedEnv(), identity: []string{stockRevision}}, nil, err
	}
	c, problems := e.locate()
	if len(problems) > 0 {
		return c, problems, nil
	}
	problems, err := c.identify(e)
	return c, problems, err
}

// locate finds a user's program, and gives it its environment.
func (e entry) locate() (command, schema.Problems) {
	c := command{name: strings.Join(e.Run, " "), path: e.Run[0], args: e.Run[1:], dir: e.Dir, env: inheritedEnv()}
	var err error
	if filepath.Base(c.path) != c.path {
		c.path, err = filepath.Abs(e.path(c.path))
	}
	if err == nil {
		c.path, err = exec.LookPath(c.path)
	}
	if err != nil {
		fix := "a name alone is looked up on PATH; write ./NAME for a program beside the plan"
		switch {
		case errors.Is(err, fs.ErrPermission):
			fix = "make it executable with chmod +x, or name its interpreter first"
		case strings.Contains(e.Run[0], " "):
			fix = "put a comma between the program and each argument, as in run: [python3, load.py]"
		}
		if cause, isNamed := errors.AsType[*exec.Error](err); isNamed {
			err = cause.Err
		}
		return c, schema.Problems{e.problem("run", "missing-program", fix, "cannot run %s: %v", e.Run[0], err)}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		c.env = append(c.env, name+"="+e.Env[name])
		c.identity = append(c.identity, name+"="+e.Env[name])
	}
	return c, nil
}

// An interpreter differs from machine to machine, so the plugin's code is the file that it is given.
var interpreter = regexp.MustCompile(`^(python|pypy|py|uv|node|deno|bun|ruby|perl|php|java|go|env|sh|bash)[\d.]*(\.exe)?$`)

// identify notes the checksums of the program, of the arguments that name files and of the modules that those import.
// It holds the first against sha256.
func (c *command) identify(e entry) (schema.Problems, error) {
	var paths []string
	for _, arg := range c.args {
		if info, err := os.Stat(e.path(arg)); err == nil && info.Mode().IsRegular() {
			paths = append(paths, e.path(arg))
		} else {
			c.identity = append(c.identity, arg)
		}
	}
	if len(paths) == 0 || !interpreter.MatchString(filepath.Base(c.path)) {
		paths = slices.Insert(paths, 0, c.path)
	}
	for i, path := range paths {
		sum, err := settings.Checksum(path)
		if err != nil {
			return nil, err
		}
		c.identity = append(c.identity, sum)
		if i == 0 {
			c.code, c.checksum = path, sum
		}
	}
	if e.SHA256 != "" && !strings.EqualFold(e.SHA256, c.checksum) {
		return schema.Problems{e.problem("sha256", "wrong-checksum", "if you trust the change, put the new checksum in the plan",
			"sha256 does not match, so the plugin was not started: %s has %s", filepath.Base(c.code), c.checksum)}, nil
	}
	c.modules = map[string]string{}
	for _, path := range imports.Find(imports.Command{Run: e.Run, Env: e.Env, Dir: e.Dir}, nil) {
		sum, err := settings.Checksum(path)
		if err != nil {
			return nil, err
		}
		c.identity, c.modules[path] = append(c.identity, sum), sum
	}
	return nil, nil
}

// unchanged keeps a restart from running other code than was checked and digested.
func (c *command) unchanged() error {
	if c.code == "" {
		return nil
	}
	sums := map[string]string{c.code: c.checksum}
	maps.Copy(sums, c.modules)
	for path, sum := range sums {
		if now, err := settings.Checksum(path); err != nil || now != sum {
			return fmt.Errorf("plugin %s cannot be restarted: %s has changed since the run began", c.name, path)
		}
	}
	return nil
}
