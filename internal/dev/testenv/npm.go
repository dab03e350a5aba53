package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// NodeModules gives the node_modules folder that a line "npm_packages NAME ..." of .ci/install.sh has filled.
func NodeModules(t testing.TB, name string) string {
	t.Helper()
	folder := filepath.Join(cmp.Or(os.Getenv("CRAWLPLAN_CI_TOOLS"), "/var/tmp/crawlplan-ci"), "npm", name)
	if _, err := os.Stat(filepath.Join(folder, "installed")); err != nil {
		Missing(t, "the set of npm packages named "+name)
	}
	return filepath.Join(folder, "node_modules")
}
