package frontier

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/seeds"
)

// AdmitSeeds hands a list's seeds to take, in batches that it may keep. Each has its URL normalized, or a Problem.
func (r Rules) AdmitSeeds(ctx context.Context, list seeds.List, take func([]seeds.Seed) error) error {
	var batch []seeds.Seed
	var urls []string
	flush := func() error {
		verdicts, err := r.Decide(ctx, urls, BothStages)
		if err != nil {
			return err
		}
		for i, verdict := range verdicts {
			switch seed := &batch[i]; {
			case seed.Problem != "":
			case verdict.Accepted:
				seed.URL = verdict.URL
			case verdict.Reason == "":
				seed.Problem = "rejected by " + verdict.By
			default:
				seed.Problem = "rejected by " + verdict.By + ": " + verdict.Reason
			}
		}
		full := batch
		batch, urls = make([]seeds.Seed, 0, len(full)), urls[:0]
		return take(full)
	}
	err := list.Each(func(seed seeds.Seed) error {
		if batch, urls = append(batch, seed), append(urls, seed.URL); len(batch) < BatchSize {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
