package runs

import (
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

func TestRatesSpreadAReadingOverTheTimeSinceTheLast(t *testing.T) {
	start := time.Unix(1000, 0)
	v := view{follower: &follower{readings: map[string][]reading{
		"fetch": {{time: start}, {time: start.Add(2 * minSpan), pages: 10, bytes: 1000}},
	}}}
	v.run.Started, v.run.Ended, v.run.State = start, start.Add(4*minSpan), journal.Succeeded
	assert.Equal(t, Rates{Span: 0.01, Pages: []float64{500, 500, 0, 0}, Bytes: []float64{50_000, 50_000, 0, 0}}, v.rates())
}
