package node

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// Linger is how long a node goes on serving a shard that is no longer needed, for the searches under way.
const Linger = 3 * time.Second

// Follower serves the newest index of one crawl, with no cluster.
type Follower struct {
	Server *Server
	Crawl  storage.FS
	Newest func(context.Context) ([]shard.Info, error)
	Disk   *Disk // with none, the crawl's own files are served
	Log    *slog.Logger

	held map[string]heldShard
}

type heldShard struct {
	info     shard.Info
	unneeded time.Time // since when; zero while it is needed
}

// Follow refreshes every second until the context ends. While that fails, the index in hand is served.
func (f *Follower) Follow(ctx context.Context) {
	var reported string
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := f.Refresh(ctx); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			f.Log.Warn("the newest index cannot be served", "error", err)
		}
	}
}

// Refresh switches to the newest index once all of it is open, and opens damaged shards again.
func (f *Follower) Refresh(ctx context.Context) error {
	shards, err := f.Newest(ctx)
	if err != nil {
		return err
	}
	if f.held == nil {
		f.held = map[string]heldShard{}
	}
	var index Listing
	for _, info := range shards {
		id := info.ID()
		if reader := f.Server.Shard(id); reader == nil || reader.Damaged() {
			if reader, err = f.open(ctx, info); err != nil {
				return err
			}
			f.Server.SetShard(id, reader)
			f.Log.Info("serving", "shard", info.Number, "documents", info.Documents)
		}
		index.Shards, f.held[id] = append(index.Shards, id), heldShard{info: info}
	}
	f.Server.SetIndexes([]Listing{index})
	return f.dropAllBut(ctx, index.Shards)
}

func (f *Follower) open(ctx context.Context, info shard.Info) (*shard.Reader, error) {
	if f.Disk == nil {
		return shard.OpenVerified(ctx, f.Crawl, info)
	}
	f.Disk.Scrub(ctx, info)
	for _, file := range f.Disk.Missing(info) {
		if err := f.Disk.Copy(ctx, f.Crawl, file, func(int) {}); err != nil {
			return nil, err
		}
	}
	return f.Disk.Open(ctx, info)
}

func (f *Follower) dropAllBut(ctx context.Context, current []string) error {
	var keep []shard.Info
	for id, held := range f.held {
		switch {
		case slices.Contains(current, id):
		case held.unneeded.IsZero():
			f.held[id] = heldShard{held.info, time.Now()}
		case time.Since(held.unneeded) > Linger:
			f.Server.SetShard(id, nil)
			delete(f.held, id)
			continue
		}
		keep = append(keep, held.info)
	}
	if f.Disk == nil {
		return nil
	}
	return f.Disk.Sweep(ctx, keep)
}
