package fetch

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/render"
)

// renderInTurn renders a page if the renderer chooses it, and ends the page's turn of its queue. It gives isCutOff if
// the fetch has ended meanwhile, which leaves the URL with no answer.
func renderInTurn(renderer *render.Renderer, row *record.Page, response *fetcher.Response, stored render.Stored) (_ render.Rendered, isCutOff bool, err error) {
	if response.Turn == nil {
		return render.Rendered{}, false, nil
	}
	defer response.Turn.End()
	ctx := response.Turn.Context()
	rendered, err := renderer.Render(ctx, row, response, stored)
	if err != nil && ctx.Err() != nil {
		response.Turn.Abandon()
		return rendered, true, nil
	}
	return rendered, false, err
}

// RenderUnstored is Unstored for a response with a Turn, which it renders as a fetch would.
func RenderUnstored(ctx context.Context, renderer *render.Renderer, url string, response *fetcher.Response) (*record.FullPage, error) {
	page := Unstored(url, response)
	rendered, _, err := renderInTurn(renderer, &page.Page, response, render.Stored{})
	page.DOMBytes = string(rendered.DOM)
	return page, cmp.Or(err, ctx.Err())
}
