package intern

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestATableNumbersAsAMapWould(t *testing.T) {
	random, table, want := rand.New(rand.NewPCG(1, 1)), NewTable(), map[string]uint32{}
	for range 30_000 {
		buffer := make([]byte, random.IntN(20)) // what lies past a text's end must not count
		for i := range buffer {
			buffer[i] = byte(random.IntN(2))
		}
		tag, text := uint16(random.IntN(2)), buffer[:random.IntN(len(buffer)+1)]
		name := fmt.Sprintf("%d %s", tag, text)
		number, known := want[name]
		if !known {
			number = uint32(len(want))
			want[name] = number
		}
		if got, added := table.Add(tag, text); got != number || added == known {
			t.Fatalf("%s is %d (added: %v), want %d (known: %v)", name, got, added, number, known)
		}
	}
}
