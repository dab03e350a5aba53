package steps

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestAProgramsOutputsAreHeldToTheirDefaults(t *testing.T) {
	defaults := map[string]any{"n": 7, "share": 0.0, "ok": false, "name": ""}
	for line, want := range map[string]string{
		`{}`: "map[n:7 name: ok:false share:0]",
		`{"n": 2.0, "share": 1, "ok": true, "name": "a hunter2"}`: "map[n:2 name:a *** ok:true share:1]",
		``:                 "printed nothing",
		`null`:             "but ended it with: null",
		"done \x1bhunter2": `but ended it with: done \x1b***`,
		`{"m": 1}`:         `gave the output "m", but the step's outputs are n, name, ok, share`,
		`{"n": 1.5}`:       "gave 1.5 for the output n, whose default in the plan makes it of type integer",
		`{"n": "1"}`:       `gave "1" for the output n`,
		`{"n": 1e30}`:      "for the output n",
		`{"name": null}`:   "gave null for the output name",
	} {
		assert.Contains(t, fmt.Sprint(readOutputs([]byte(line), defaults, strings.NewReplacer("hunter2", "***").Replace)), want)
	}
}
