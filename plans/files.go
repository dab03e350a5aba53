package plans

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
)

// file is a file that a plan names, or the plan itself.
type file struct {
	name string // for messages: relative to where the command was given, if the plan's own name is
	path string // absolute, on the machine where the command was given
}

// locate finds a path that is relative to the file.
func (f file) locate(path string) file {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return file{filepath.Clean(path), filepath.Clean(path)}
	}
	return file{filepath.Join(filepath.Dir(f.name), path), filepath.Join(filepath.Dir(f.path), path)}
}

// CopyPath is the place in folder for the copy of one of a Recipe's files.
func CopyPath(folder, file string) string {
	return filepath.Join(folder, filepath.Join("/", strings.ReplaceAll(file, ":", "%3A")))
}

// localPath gives the path at which this process can open a file.
func (p *Plan) localPath(path string) string {
	if p.copies == "" {
		return path
	}
	return CopyPath(p.copies, path)
}

// originalPath undoes localPath.
func (p *Plan) originalPath(actual string) string {
	relative, below := settings.RelativeTo(p.copies, actual)
	if !below {
		return actual
	}
	path := strings.ReplaceAll(relative, "%3A", ":")
	if filepath.VolumeName(path) != "" {
		return path
	}
	return string(filepath.Separator) + path
}

// providedPath is localPath, after Options.Provide has had the chance to put the file there.
func (l *loader) providedPath(path string) string {
	if l.provide != nil {
		l.provide(path)
	}
	return l.plan.localPath(path)
}

// stat looks for a file that the plan names, and notes it if it is there.
func (l *loader) stat(named file) (fs.FileInfo, error) {
	info, err := os.Stat(l.providedPath(named.path))
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, errors.New("it is neither a file nor a folder")
	}
	if err == nil {
		l.named[named.path] = true
	}
	return info, err
}

// file reads a setting that names a file or folder, which must exist.
func (s *settingReader) file(node *yamltree.Node) any {
	named := s.locateAt(node.At, node.Text)
	if _, err := s.stat(named); err != nil {
		return s.unreadable(node, named, err)
	}
	return s.plan.localPath(named.path)
}

func (s *settingReader) unreadable(node *yamltree.Node, named file, err error) any {
	fix := "paths are relative to the plan that names them"
	if errors.Is(err, fs.ErrNotExist) && s.plan.mayQuote(filepath.Dir(named.path)) {
		var neighbours []string
		entries, _ := os.ReadDir(s.plan.localPath(filepath.Dir(named.path)))
		for _, entry := range entries {
			neighbours = append(neighbours, entry.Name())
		}
		if closest := text.Closest(filepath.Base(named.path), neighbours); closest != "" {
			fix = fmt.Sprintf("did you mean %q?", closest)
		}
	}
	if cause := new(fs.PathError); errors.As(err, &cause) {
		err = cause.Err
	}
	return s.fail(node.At, "missing-file", fmt.Sprintf("cannot read %s: %v", abbreviate(named.name), err), fix)
}

// listFiles puts the named files in the recipe, with those in the named folders.
func (l *loader) listFiles() error {
	var files []string
	for path := range l.named {
		if !l.plan.mayQuote(path) {
			continue
		}
		if info, err := os.Stat(l.plan.localPath(path)); err == nil && !info.IsDir() {
			files = append(files, path)
			continue
		}
		folder := os.DirFS(l.plan.localPath(path))
		err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir // such as .git, or the workspace
			}
			if info, err := fs.Stat(folder, name); err == nil && info.Mode().IsRegular() && l.plan.mayQuote(filepath.Join(path, name)) {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.Sort(files)
	l.plan.recipe.Files = slices.Compact(files)
	return nil
}

// Digest is the SHA-256, in hex, of the plan, its vars, the env that it reads and the files that it names.
// It stays the same when the plan's folder is moved. The logins in seeds, which are never used, are no part of it.
func (p *Plan) Digest() (string, error) {
	sums := map[string]string{}
	for _, path := range p.recipe.Files {
		sum := sha256.New()
		if err := p.CopyFile(sum, path); err != nil {
			return "", err
		}
		sums[p.relative(path)] = hex.EncodeToString(sum.Sum(nil))
	}
	vars := mapLeaves(p.vars, func(later *deferred) any { return later.source })
	digest := sha256.New()
	err := json.NewEncoder(digest).Encode([]any{mapText(vars, p.stripSeedLogins), p.strippedValues(p.recipe.Env), sums})
	return hex.EncodeToString(digest.Sum(nil)), err
}
