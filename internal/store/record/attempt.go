// Package record defines the rows of a crawl's tables, and the rules by which they replace one another.
// Times are milliseconds since 1970, and 0 is never.
package record

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

// The outcomes of a fetch.
const (
	Pending = "pending"
)

// The statuses of a URL in the crawl db.
const (
	Unfetched = "unfetched"
	Fetched   = "fetched"
	Duplicate = "duplicate"
)

// Stamp identifies a fetch. A row keeps it through every merge.
type Stamp struct {
	Segment   string `parquet:"segment,dict"` // the one that did the fetch
	Time      int64  `parquet:"time,timestamp(millisecond)"`
	Signature string `parquet:"signature"` // of the body, or of the DOM if it was rendered; for a 304, of the body that it confirms
}

// Newer is the one meaning of newest: it is positive if s is newer than other, and negative if it is older.
func (s Stamp) Newer(other Stamp) int {
	return cmp.Or(strings.Compare(s.Segment, other.Segment), cmp.Compare(s.Time, other.Time), strings.Compare(s.Signature, other.Signature))
}

// Signature is the MD5 of a body in hex. It is Nutch's default, so imported pages compare with new ones.
func Signature(body []byte) string {
	sum := md5.Sum(body)
	return hex.EncodeToString(sum[:])
}

// Attempt is how one fetch of a URL ended.
type Attempt struct {
	Stamp
	Outcome    string `parquet:"outcome,dict"`
	HTTPStatus int32  `parquet:"http_status"`
	Code       string `parquet:"code,dict"`
	Reason     string `parquet:"reason" redact:"text"`
	Redirect   string `parquet:"redirect" redact:"url"` // the target, resolved but not normalized
	Truncated  bool   `parquet:"truncated"`             // a success whose body was cut off
	Oversize   bool   `parquet:"oversize"`              // by http.max_body, so that another try would fare no better
	Recheck    bool   `parquet:"recheck"`               // it is believed, and asked once more without validators
	Confirmed  bool   `parquet:"confirmed"`             // it is part of a site-wide loss that has lasted, or was accepted
}

// A weight ranks what an attempt says about its page. A heavier version is kept over a newer, lighter one.
type weight int

const (
	untried weight = iota
	inconclusive
	cutOff
	conclusive
)

func (a *Attempt) weight() weight {
	switch a.Outcome {
	case "", Pending:
		return untried
	case outcomes.Success:
		if a.Truncated {
			return cutOff
		}
		return conclusive
	case outcomes.Gone, outcomes.RedirPerm, outcomes.Denied:
		return conclusive
	}
	return inconclusive
}

// IsLoss tells whether the answer took the place of a page, or would have.
func (a *Attempt) IsLoss() bool { return outcomes.DescribeLoss(a.Code) != "" }

// IsRedirect tells whether the answer was a redirect of either kind.
func (a *Attempt) IsRedirect() bool {
	return a.Outcome == outcomes.RedirPerm || a.Outcome == outcomes.RedirTemp
}

// compare orders attempts by age, and then by all else, so that no merge depends on the order of its inputs.
func (a *Attempt) compare(other *Attempt) int {
	if order := a.Newer(other.Stamp); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.weight(), other.weight()), strings.Compare(a.Outcome, other.Outcome),
		cmp.Compare(a.HTTPStatus, other.HTTPStatus), strings.Compare(a.Reason, other.Reason), strings.Compare(a.Redirect, other.Redirect),
		strings.Compare(a.Code, other.Code))
}

// Discovery is how a URL was reached.
type Discovery struct {
	Depth int32  `parquet:"depth"`            // links from a seed; a redirect adds none
	Via   string `parquet:"via" redact:"url"` // the page, redirect or sitemap that led here; empty for a seed
	// Spelling is the path and query to request, if the link escaped them otherwise than the normalized URL does.
	Spelling string `parquet:"spelling" json:",omitempty"`
}

// Shallower gives the discovery with the least depth.
func (d Discovery) Shallower(other Discovery) Discovery {
	if cmp.Or(cmp.Compare(other.Depth, d.Depth), strings.Compare(other.Via, d.Via), strings.Compare(other.Spelling, d.Spelling)) < 0 {
		return other
	}
	return d
}
