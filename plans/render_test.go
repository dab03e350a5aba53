package plans_test

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/plans"
)

func TestRenderWhenIsAWordOrAnExpression(t *testing.T) {
	for written, want := range map[string]string{
		"auto": "auto", "never": "never", "false": "never", "true": "always", "${{ vars.mode }}": "always",
		`path startsWith "/app/"`: `path startsWith "/app/"`, `${{ host == vars.mode }}`: "host == vars.mode",
	} {
		enter(t, "crawl.yaml", "agent: {name: t}\nvars: {mode: always}\nsteps:\n- uses: work\n- uses: visit\n  render:\n    when: "+written+"\n")
		plan := load(t, nil)
		steps := plan.Root.Steps()
		other, visit := assert.Must(plan.Resolve(steps[0], plans.Scope{})).Shared, assert.Must(plan.Resolve(steps[1], plans.Scope{})).Shared
		assert.Equal(t, []string{"never", want}, []string{other.Render.When.Source, visit.Render.When.Source})
		assert.Equal(t, want != "never", other.URLs.Routes) // every step must spell a page's URL alike
	}
}
