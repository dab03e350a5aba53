// Package imports finds the local modules that a plugin's script may import, without running it.
//
// Languages spell imports in many ways, some of them computed, but each names the module and the folders that lead to
// it. So a source file counts if it lies in a folder that is searched, and its name is a word of a source that counts.
// That errs on the side of too many, which costs only a pass over the stored links.
package imports

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

const (
	maxSource  = 4 << 20 // of a file, the part that is read for names
	maxFolders = 1000
)

var (
	sourceFile = regexp.MustCompile(`\.(py|[cm]?[jt]sx?|rb|pl|pm|php|lua|sh|bash|go|java)$`)
	otherCode  = regexp.MustCompile(`\.(jar|sql|awk|jq|sed|[rR]|ps1)$`)
	// jsonImport finds data that JavaScript loads as a module.
	jsonImport = regexp.MustCompile(`(?:require\(|from\s+|import\()\s*["'][^"']*?([\w-]+)(?:\.json)?["']`)
	word       = regexp.MustCompile(`[\pL\pN_-]+`)
	// parentFolder finds the ways up from a source's folder.
	parentFolder = regexp.MustCompile(`(\.\./)+|["'/]\.\.["']|\bfrom \.\.+|\.parent(\.parent)+|\.parents\[\d\]|dirname\([\w.]*dirname\(`)
	searchPaths  = []string{"PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB"}
)

// Command is how a plugin is started.
type Command struct {
	Run []string
	Env map[string]string
	Dir string // in which it starts
}

// Find gives the paths of the modules, sorted, without the files that the command names itself. If locate is not
// nil, it gives the place at which a path can be read, or "".
func Find(command Command, locate func(path string) string) []string {
	s := &search{
		locate: locate, folders: map[string][]os.DirEntry{}, read: map[string]bool{}, data: map[string]bool{},
		names: map[string]bool{"__init__": true, "__main__": true},
	}
	if locate == nil {
		s.locate = func(path string) string { return path }
	}
	scripts := s.start(command)
	for grew := true; grew; {
		grew = s.grow()
	}
	for _, script := range scripts {
		delete(s.read, script)
	}
	return slices.Sorted(maps.Keys(s.read))
}

type search struct {
	locate  func(string) string
	folders map[string][]os.DirEntry // those that are searched
	names   map[string]bool          // the words of the sources
	data    map[string]bool          // the names that may be of JSON files
	read    map[string]bool          // the sources
	wholeGo bool                     // a Go package is all the files of its folder
}

// start reads the scripts that the command names. If an interpreter is given none, its arguments name a module.
func (s *search) start(command Command) (scripts []string) {
	resolve := func(name string) string { return filepath.Clean(settings.PathIn(command.Dir, name)) }
	onPath := filepath.Base(command.Run[0]) == command.Run[0]
	s.wholeGo = filepath.Base(command.Run[0]) == "go"
	for i, argument := range command.Run {
		if path := resolve(argument); (i > 0 || !onPath) && s.isScript(path) {
			scripts = append(scripts, path)
			s.addFolder(filepath.Dir(path))
			s.addSource(path)
		} else if i > 0 {
			s.addNames([]byte(argument))
		}
	}
	if scripts == nil && !onPath && !filepath.IsAbs(command.Run[0]) && !slices.Contains(command.Run, "-m") {
		return nil // a compiled program
	}
	s.addFolder(resolve("."))
	for _, name := range searchPaths {
		for _, folder := range filepath.SplitList(command.Env[name]) {
			s.addFolder(resolve(folder))
		}
	}
	return scripts
}

func (s *search) isScript(path string) bool { return isScript(s.locate(path)) }

func isScript(path string) bool {
	if !settings.IsRegularFile(path) {
		return false
	}
	start, _ := settings.ReadAtMost(path, 2)
	return sourceFile.MatchString(path) || bytes.Equal(start, []byte("#!"))
}

// IsCode tells a file that a program runs from one that it may write.
func IsCode(path string) bool { return isScript(path) || otherCode.MatchString(path) }

// grow adds what the names so far stand for, and tells whether there was any.
func (s *search) grow() bool {
	before := len(s.read) + len(s.folders)
	for _, folder := range slices.Sorted(maps.Keys(s.folders)) {
		for _, entry := range s.folders[folder] {
			path := filepath.Join(folder, entry.Name())
			if _, searched := s.folders[path]; searched || s.read[path] || !s.isNamed(entry.Name()) {
				continue
			}
			switch info, err := os.Stat(s.locate(path)); {
			case err != nil:
			case info.IsDir():
				s.addFolder(path)
			case info.Mode().IsRegular() && (sourceFile.MatchString(path) || filepath.Ext(path) == ".json"):
				s.addSource(path)
			}
		}
	}
	return len(s.read)+len(s.folders) > before
}

func (s *search) isNamed(file string) bool {
	stem, _, _ := strings.Cut(file, ".")
	switch extension := filepath.Ext(file); {
	case extension == ".json":
		return s.data[stem]
	case extension == ".go":
		return s.wholeGo && !strings.HasSuffix(file, "_test.go")
	case stem == "index" && extension != "":
		return len(s.data) > 0 || s.names[stem] // JavaScript imports a folder by this file
	}
	return s.names[stem]
}

func (s *search) addFolder(path string) {
	if _, searched := s.folders[path]; !searched && len(s.folders) < maxFolders {
		s.folders[path], _ = os.ReadDir(s.locate(path)) // the interpreter reports what it cannot read
	}
}

func (s *search) addSource(path string) {
	s.read[path] = true
	if filepath.Ext(path) == ".json" {
		return
	}
	source, _ := settings.ReadAtMost(s.locate(path), maxSource)
	s.addNames(source)
	for _, match := range jsonImport.FindAllSubmatch(source, -1) {
		s.data[string(match[1])] = true
	}
	for _, way := range parentFolder.FindAll(source, -1) {
		folder := filepath.Dir(path)
		for range max(1, bytes.Count(way, []byte("../")), bytes.Count(way, []byte(".parent"))-1) {
			folder = filepath.Join(folder, "..")
			s.addFolder(folder)
		}
	}
}

func (s *search) addNames(source []byte) {
	for _, name := range word.FindAll(source, -1) {
		s.names[string(name)] = true
	}
}
