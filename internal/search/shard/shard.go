// Package shard builds and searches the parts of the built-in index.
//
// A shard is a few segment files, which hold terms and text, and one file of facts that can change while the text does
// not: whether each document is live, and its link rank. No file is changed once written, so the versions of an index
// share most of theirs.
package shard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/search/tokens"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
)

// Format changes whenever the files, or the terms that a text gives, do.
const Format = 2

// Info describes a shard. One with no documents has no files.
type Info struct {
	Format     int               `json:"format"`
	Number     int               `json:"number"`
	Documents  int               `json:"documents"`
	RankWeight float64           `json:"rank_weight"`
	Languages  []tokens.Language `json:"languages,omitempty"`
	Fields     []string          `json:"fields,omitempty"`   // the page fields that a query may name
	Segments   []datafile.File   `json:"segments,omitempty"` // oldest first
	Facts      datafile.File     `json:"facts,omitzero"`
}

// Files lists the shard's files.
func (i Info) Files() []datafile.File {
	if len(i.Segments) == 0 {
		return nil
	}
	return append(slices.Clone(i.Segments), i.Facts)
}

// Size is the bytes of all files.
func (i Info) Size() (size int64) {
	for _, file := range i.Files() {
		size += file.Size
	}
	return size
}

// ID is the same for two shards only if they give the same answers.
func (i Info) ID() string {
	sum := sha256.New()
	fmt.Fprintln(sum, i.Format, i.Number, i.RankWeight)
	for _, name := range i.Fields {
		fmt.Fprintln(sum, name)
	}
	for _, file := range i.Files() {
		fmt.Fprintln(sum, file.SHA256)
	}
	return hex.EncodeToString(sum.Sum(nil)[:10])
}

// Of gives the number of the shard that holds a URL.
func Of(url string, shards int) int { return int(xxh3.HashString(url) % uint64(shards)) }
