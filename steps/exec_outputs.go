package steps

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/schema"
)

// maxShownOutput keeps a message short when a program has printed something other than its outputs.
const maxShownOutput = 200

// outputKind gives the type that a default stands for, or "" if an output cannot have it.
func outputKind(value any) schema.Kind {
	switch value.(type) {
	case bool:
		return schema.KindBool
	case int:
		return schema.KindInt
	case float64:
		return schema.KindFloat
	case string:
		return schema.KindString
	}
	return ""
}

func outputFields(defaults map[string]any) (fields []schema.Field) {
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		fields = append(fields, schema.Field{Key: name, Kind: cmp.Or(outputKind(defaults[name]), schema.KindAny)})
	}
	return fields
}

func checkOutputNames(defaults map[string]any) (problems []schema.Problem) {
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		switch at := []string{"outputs", name}; {
		case !settings.IsFieldName(name):
			problems = append(problems, schema.Problem{Field: at, Code: "bad-id",
				What: fmt.Sprintf("%q cannot be the name of an output", name), Fix: "use letters, digits and _"})
		case outputKind(defaults[name]) == "":
			problems = append(problems, schema.Problem{Field: at, Code: "wrong-type",
				What: "the output " + name + " needs a default that gives its type", Fix: `write 0, 0.0, false or ""`})
		}
	}
	return problems
}

// readOutputs holds a program's last line against the declared outputs. One that it leaves out has its default.
// The error's text follows the program's name.
func readOutputs(line []byte, defaults map[string]any, redact func(string) string) (schema.Values, error) {
	show := func(printed string) string { return text.Escape(text.Cut(redact(printed), maxShownOutput)) }
	var given map[string]any
	switch err := json.Unmarshal(line, &given); {
	case len(line) == 0:
		return nil, errors.New("printed nothing, but the last line of its standard output must be a JSON object with its outputs")
	case err != nil || given == nil:
		return nil, fmt.Errorf("must end its standard output with its outputs as a JSON object on one line, but ended it with: %s", show(string(line)))
	}
	outputs := maps.Clone(defaults)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, kind := given[name], outputKind(defaults[name])
		if kind == "" {
			return nil, fmt.Errorf("gave the output %q, but the step's outputs are %s", show(name), strings.Join(slices.Sorted(maps.Keys(defaults)), ", "))
		}
		number, isNumber := value.(float64)
		if isNumber && kind == schema.KindInt && number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
			value = int(number)
		}
		if outputKind(value) != kind {
			return nil, fmt.Errorf("gave %s for the output %s, whose default in the plan makes it of type %s", show(text.JSON(value)), name, kind)
		}
		if words, isText := value.(string); isText {
			value = redact(words) // outputs are stored with the commit
		}
		outputs[name] = value
	}
	return outputs, nil
}
