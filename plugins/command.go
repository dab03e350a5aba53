package plugins

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/plugins/stock"
	"github.com/crawlplan/crawlplan/schema"
)

// command is how to start a plugin's program.
type command struct {
	name string // for messages
	path string
	args []string
	dir  string
	env  []string

	identity []string          // what the chain's digest knows of the program: no paths
	files    map[string]string // the checksum of each of the user's files that identity stands for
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
		return command{name: "stock", path: self, args: []string{stockFlag}, env: inheritedEnv(), identity: []string{stock.Revision}}, nil, err
	}
	c := command{name: strings.Join(e.Run, " "), path: e.Run[0], args: e.Run[1:], dir: e.Dir, env: inheritedEnv(), files: map[string]string{}}
	var err error
	if filepath.Base(c.path) != c.path {
		c.path, err = filepath.Abs(e.path(c.path))
	}
	if err == nil {
		c.path, err = exec.LookPath(c.path)
	}
	if err != nil {
		fix := "a name alone is looked up on PATH; write ./NAME for a program beside the plan"
		return c, schema.Problems{e.problem("run", "missing-program", fix, "cannot run %s: %v", e.Run[0], err)}, nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		c.env = append(c.env, name+"="+e.Env[name])
		c.identity = append(c.identity, name+"="+e.Env[name])
	}
	if err := c.identify(e); err != nil {
		return c, nil, err
	}
	return c, c.checkPin(e), nil
}

// identify notes the checksums of the program and of the arguments that name files. An interpreter, which is a
// program from outside the plan's folder that is given a file, differs between machines and counts by name alone.
func (c *command) identify(e entry) error {
	add := func(path string) (err error) {
		c.files[path], err = checksum(path)
		c.identity = append(c.identity, c.files[path])
		return err
	}
	for _, arg := range c.args {
		if info, err := os.Stat(e.path(arg)); err != nil || !info.Mode().IsRegular() {
			c.identity = append(c.identity, arg)
		} else if err := add(e.path(arg)); err != nil {
			return err
		}
	}
	if outside := filepath.IsAbs(e.Run[0]) || filepath.Base(e.Run[0]) == e.Run[0]; outside && len(c.files) > 0 {
		c.identity = append(c.identity, filepath.Base(e.Run[0]))
		return nil
	}
	return add(c.path)
}

func (c *command) checkPin(e entry) schema.Problems {
	if e.SHA256 == "" {
		return nil
	}
	files := maps.Clone(c.files)
	files[c.path], _ = checksum(c.path) // an interpreter that cannot be read matches nothing
	var found []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if strings.EqualFold(files[path], e.SHA256) {
			c.files[path] = files[path]
			return nil
		}
		if c.files[path] != "" {
			found = append(found, fmt.Sprintf("%s has %s", filepath.Base(path), files[path]))
		}
	}
	return schema.Problems{e.problem("sha256", "wrong-checksum", "if you trust the change, put the new checksum in the plan",
		"sha256 does not match the program, which was not started: %s", strings.Join(found, ", "))}
}

// unchanged keeps a restart from running other code than was checked and digested.
func (c *command) unchanged() error {
	for path, want := range c.files {
		if got, err := checksum(path); err != nil || got != want {
			return fmt.Errorf("plugin %s cannot be restarted: %s has changed since the run began", c.name, path)
		}
	}
	return nil
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
