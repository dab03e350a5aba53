package table

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestARowSurvivesItsCodec(t *testing.T) {
	type inner struct {
		Depth int32
		Text  string
	}
	type row struct {
		inner
		Score float64
		Sum   int64
		Flag  bool
		Last  string
	}
	codec := NewRowCodec[row]()
	for _, want := range []row{{}, {inner{-1, "not UTF-8: \xff\x00"}, 0.1, -1 << 62, true, "é"}} {
		assert.Equal(t, want, codec.Decode(codec.Encode(want)))
	}
}
