package browse

import (
	"os"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/plans"
)

func TestAChangedBaseOrVarFileIsNoticed(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, content string) { assert.NoError(t, os.WriteFile(name, []byte(content), 0o644)) }
	write("crawl.yaml", "extends: base.yaml")
	write("base.yaml", "keep: 1")
	write("vars.yaml", "")
	load := func() (*plans.Plan, error) {
		return plans.Load("crawl.yaml", plans.Options{VarFiles: []string{"vars.yaml"}})
	}
	rules := NewRules(assert.Must(load()), load)
	defer rules.Close()
	keep := func() int {
		current, release, err := rules.use()
		assert.NoError(t, err)
		defer release()
		return current.plan.Keep
	}
	assert.Equal(t, 1, keep())
	write("base.yaml", "vars: {keep: 2}\nkeep: ${{ vars.keep }}")
	assert.Equal(t, 2, keep())
	write("vars.yaml", "keep: 3")
	assert.Equal(t, 3, keep())
}
