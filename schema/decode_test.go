package schema

import (
	"reflect"
	"testing"
	"time"
)

type sample struct {
	Top    int              `key:"top" default:"10"`
	Depth  *int             `key:"depth"`
	Wait   time.Duration    `key:"wait" default:"1d12h" never:"true"`
	Order  []string         `key:"order" default:"a,b"`
	Share  float64          `key:"share"`
	Limits map[string]limit `key:"limits"`
}

type limit struct {
	Body Size `key:"body" default:"1KiB"`
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		values Values
		want   sample
	}{
		{nil, sample{Top: 10, Wait: 36 * time.Hour, Order: []string{"a", "b"}}},
		{
			Values{"top": 3.0, "depth": 0, "wait": "never", "order": []any{}, "share": 1, "limits": Values{"x": nil, "y": Values{"body": "2 MB"}}},
			sample{3, new(0), Never, []string{}, 1, map[string]limit{"x": {1024}, "y": {2e6}}},
		},
	} {
		if got, err := Decode[sample](c.values); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %+v, %v", c.values, got, err)
		}
	}
	for _, wrong := range []Values{{"top": 1.5}, {"top": true}, {"wait": "5"}, {"wait": "-1s"}, {"wait": "999999d"}, {"limits": []any{}}} {
		if got, err := Decode[sample](wrong); err == nil {
			t.Errorf("%v was decoded as %+v", wrong, got)
		}
	}
}

func TestUnitsPrintAsTheyAreWritten(t *testing.T) {
	for _, text := range []string{"0s", "500ms", "1m30s", "10m", "1h30m", "36h", "30d"} {
		if duration, err := ParseDuration(text); err != nil || FormatDuration(duration) != text {
			t.Errorf("%s came back as %s, %v", text, FormatDuration(duration), err)
		}
	}
	for _, text := range []string{"0B", "1500B", "64KiB", "16MiB"} {
		if size, err := ParseSize(text); err != nil || size.String() != text {
			t.Errorf("%s came back as %s, %v", text, size, err)
		}
	}
}
