package shard

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// Without gives a shard with no trace of the unwanted hosts: neither their pages, be they live or deleted before, nor
// the anchors that they gave to other pages. A shard of format 1 is written anew, as it cannot take a new segment.
func Without(ctx context.Context, fs storage.FS, info Info, unwanted func(host string) bool) (Info, error) {
	u, err := StartUpdate(ctx, fs, info)
	if err != nil {
		return Info{}, err
	}
	defer u.Close()
	isTheirs := func(doc Document) bool { return unwanted(urlkey.Host(doc.URL)) }
	outdated := info.Format != Format
	changed := outdated
	for _, s := range slices.Clone(u.shard.segments) {
		tainted := outdated
		err := s.eachDocument(ctx, func(doc Document, _ bool) error {
			tainted = tainted || isTheirs(doc) || doc.Anchors.without(unwanted) != doc.Anchors
			return nil
		})
		if err == nil && tainted {
			changed = true
			err = u.dissolve(ctx, s, func(doc Document) error {
				if isTheirs(doc) {
					return nil
				}
				doc.Anchors = doc.Anchors.without(unwanted)
				return u.Add(ctx, doc)
			})
		}
		if err != nil {
			return Info{}, err
		}
	}
	if !changed {
		return info, nil
	}
	return u.Finish(ctx)
}
