package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/rank"
	"github.com/crawlplan/crawlplan/schema"
)

type datCommands struct {
	Init     datInitCommand     `cmd:"" help:"Divide the next round into N parts, and write all that they need to DIST."`
	Compute  datComputeCommand  `cmd:"" help:"Do part I. It needs only DIST, or a copy of it."`
	Complete datCompleteCommand `cmd:"" help:"Check every part in DIST, and commit the round's scores."`
}

func (c *datCommands) Help() string {
	return "A round starts from the last completed one while the graph is unchanged. Nutch's -initRound, -computeRound and -completeRound work too.\n\n" +
		"Example:\n\n  crawlplan dat init 2 dist\n  crawlplan dat compute 0 dist & crawlplan dat compute 1 dist; wait\n  crawlplan dat complete dist"
}

// roundFlags holds the arguments that come last in every phase of dat.
type roundFlags struct {
	Dist string `arg:"" help:"The dist folder."`
	DB   string `arg:"" optional:"" name:"db" help:"The crawl, in the place where Nutch has it. The same as --crawl."`
	crawlFlags
}

func (f roundFlags) do(ctx context.Context, step string, with schema.Values) (schema.Values, error) {
	f.Crawl = cmp.Or(f.DB, f.Crawl)
	opened, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	with["dist"] = storage.Absolute(f.Dist)
	return opened.byHand(ctx, step, with)
}

type datInitCommand struct {
	Parts int `arg:"" name:"n" help:"The number of parts."`
	roundFlags
	Damping      float64 `default:"0.85" help:"The share of a page's rank that follows its links."`
	Links        string  `enum:"all,cross_host,cross_domain" default:"all" help:"Which links count: all, cross_host or cross_domain."`
	OutlinkLimit int     `default:"10000" help:"Only a page's first so many distinct links are edges."`
}

func (c *datInitCommand) Help() string {
	return "DIST must be empty, absent, or the dist folder of an earlier round.\n\nExample:\n\n  crawlplan dat init 8 dist"
}

func (c *datInitCommand) Run(ctx context.Context) error {
	switch isShare := c.Damping >= 0 && c.Damping <= 1; {
	case c.Parts < 1 || c.Parts > rank.MaxParts:
		return usageError{fmt.Errorf("the number of parts must be from 1 to %d", rank.MaxParts)}
	case !isShare:
		return usageError{errors.New("--damping must be from 0 to 1")}
	case c.OutlinkLimit < 1:
		return usageError{errors.New("--outlink-limit must be at least 1")}
	}
	outputs, err := c.do(ctx, "dat init", schema.Values{"parts": c.Parts, "damping": c.Damping, "links": c.Links, "outlink_limit": c.OutlinkLimit})
	if err == nil {
		fmt.Printf("round %d of %s and %s is in %s, in %s\n", outputs["round"],
			text.Plural(outputs["nodes"].(int), "URL"), text.Plural(outputs["edges"].(int), "link"), c.Dist, text.Plural(c.Parts, "part"))
	}
	return err
}

type datComputeCommand struct {
	Part int `arg:"" name:"i" help:"The part, from 0."`
	roundFlags
}

func (c *datComputeCommand) Help() string {
	return "It takes no lock, reads neither plan nor crawl, and writes one file, whose name it prints.\n\nExample:\n\n  crawlplan dat compute 0 dist"
}

func (c *datComputeCommand) Run(ctx context.Context) error {
	dist, err := storage.At(ctx, c.Dist)
	if err != nil {
		return err
	}
	_, round, err := rank.OpenRound(ctx, dist, dist)
	if err != nil {
		return err
	}
	written, err := round.Compute(ctx, c.Part)
	if errors.Is(err, rank.ErrNoSuchPart) {
		return usageError{err}
	}
	if err == nil {
		fmt.Println(written)
	}
	return err
}

type datCompleteCommand struct {
	roundFlags
	ScoreFile string `placeholder:"FILE" help:"Also write each URL and its score to this file, best first."`
}

func (c *datCompleteCommand) Help() string {
	return "It names each part that is missing, damaged, of another round or of another graph.\n\nExample:\n\n  crawlplan dat complete dist --score-file scores.tsv"
}

func (c *datCompleteCommand) Run(ctx context.Context) error {
	with := schema.Values{}
	if c.ScoreFile != "" {
		with["score_file"] = storage.Absolute(c.ScoreFile)
	}
	outputs, err := c.do(ctx, "dat complete", with)
	if err == nil {
		fmt.Printf("round %d is complete, with a delta of %.3g\n", outputs["round"], outputs["delta"])
	}
	return err
}
