package schedule

import (
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

func TestProgressSumsTheLatestStageAndAllFigures(t *testing.T) {
	var board ProgressBoard
	board.Post(
		Report{Slot: Slot{1, 0, 0}, Progress: journal.Progress{Doing: "splitting", Done: 9, Figures: map[string]int64{"pages": 1}}},
		Report{Slot: Slot{1, 1, 0}, Time: time.Unix(2, 0), Progress: journal.Progress{Doing: "fetching", Done: 2, Figures: map[string]int64{"pages": 2}}},
		Report{Slot: Slot{1, 1, 0}, Time: time.Unix(1, 0), Progress: journal.Progress{Done: 100}},
		Report{Slot: Slot{1, 1, 1}, Progress: journal.Progress{Done: 3}},
	)
	want := journal.Progress{Doing: "fetching", Done: 5, Figures: map[string]int64{"pages": 3}}
	assert.Equal(t, want, board.Sample(Start{Number: 1, Path: "fetch"}).Steps["fetch"])
}

func TestCountsDoNotFallWhenATaskMovesToAnotherWorker(t *testing.T) {
	down := []journal.Host{{Name: "down", Failed: 1, Requests: 1}}
	lost := Report{Time: time.Unix(1, 0), Progress: journal.Progress{Figures: map[string]int64{"pages": 29, "queued": 9}, Hosts: down}}
	moved := Report{Time: time.Unix(2, 0), Progress: journal.Progress{Figures: map[string]int64{"pages": 7, "queued": 2}}}
	for _, reports := range [][]Report{{lost, moved}, {moved, lost}} {
		var board ProgressBoard
		board.Post(reports...)
		assert.Equal(t, journal.Progress{Figures: map[string]int64{"pages": 29, "queued": 2}, Hosts: down}, board.Sample(Start{}).Steps[""])
	}
}
