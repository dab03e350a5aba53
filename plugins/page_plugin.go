package plugins

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

const (
	maxBatchPages = 256
	// A batch of pages starts as one page, and grows until it takes about pageBatchTime. That is short, so that the
	// pages of a slow plugin spread over its processes.
	pageBatchTime   = 100 * time.Millisecond
	pageBatchGrowth = 4
)

// Page is what a page plugin is told of a page. It gets the Markdown and the body only if it has asked for them.
type Page struct {
	URL, ContentType, Charset, Language string
	Title, Content, Markdown            string
	Fields                              map[string]any
	Body                                []byte
}

// PagePlugin is a configured page plugin with its processes. It is safe for concurrent use.
type PagePlugin struct {
	plugin    *chainPlugin
	pool      *pool
	timeout   time.Duration
	batchSize atomic.Int64
}

// PagePlugin starts and configures a page plugin, or gives the one that it made for the same settings before.
// Mistakes in the settings come back as [schema.Problems].
func (h *Host) PagePlugin(ctx context.Context, written settings.PagePlugin) (*PagePlugin, error) {
	identity := []any{written.Program(), written.Timeout, written.Processes}
	return startOnce(h, h.pages, identity, func() (*PagePlugin, error) { return h.startPagePlugin(ctx, written) })
}

func (h *Host) startPagePlugin(ctx context.Context, written settings.PagePlugin) (*PagePlugin, error) {
	entry := entry{written.Program(), pb.Kind_KIND_PAGE}
	pool, err := h.poolFor(entry, written)
	if err != nil {
		return nil, err
	}
	program, err := pool.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer pool.release(program)
	configured, problems, err := h.configureIn(ctx, entry, program)
	switch {
	case err != nil:
		return nil, err
	case configured == nil:
		return nil, withoutWarnings(problems)
	}
	return newPagePlugin(configured, pool, cmp.Or(written.Timeout, h.timeout)), nil
}

// poolFor gives one pool for all settings of a program. It shares no process with a URL plugin of that program, whose
// calls would wait behind slow pages.
func (h *Host) poolFor(entry entry, written settings.PagePlugin) (*pool, error) {
	if problems := entry.checkKeys(); len(problems) > 0 {
		return nil, problems
	}
	key := fmt.Sprintln(entry.programKey(), written.Timeout, written.Processes)
	if h.pools[key] == nil {
		command, problems, err := h.admit(entry)
		if err != nil {
			return nil, err
		}
		if len(problems) > 0 {
			return nil, problems
		}
		first := &program{command: command, timeout: max(h.timeout, written.Timeout), log: h.log.With("plugin", command.name)}
		h.pools[key] = newPool(first, cmp.Or(written.Processes, runtime.GOMAXPROCS(0)))
	}
	return h.pools[key], nil
}

func newPagePlugin(configured *chainPlugin, pool *pool, timeout time.Duration) *PagePlugin {
	p := &PagePlugin{plugin: configured, pool: pool, timeout: timeout}
	p.batchSize.Store(1)
	return p
}

// Name is what the plugin calls itself.
func (p *PagePlugin) Name() string { return p.plugin.name }

// Digest changes when an answer might, as a [Chain]'s does.
func (p *PagePlugin) Digest() string { return hex.EncodeToString(p.plugin.digest[:16]) }

// Fields gives those that the plugin declares.
func (p *PagePlugin) Fields() settings.Fields {
	return declaredFields(p.plugin.description.Fields, p.plugin.place(""))
}

// WantsBody tells whether the plugin has asked for the bodies of a media type.
func (p *PagePlugin) WantsBody(mediaType string) bool {
	return slices.ContainsFunc(p.plugin.description.BodyTypes, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), mediaType) // the description has been checked
		return matches || pattern == "*/*"
	})
}

// Read gives the plugin's edit of each page, in order. It may set the fields in known, and no others.
func (p *PagePlugin) Read(ctx context.Context, pages []Page, known settings.Fields) ([]PageEdit, error) {
	messages, edits := make([]*pb.Page, len(pages)), make([]PageEdit, len(pages))
	for i := range pages {
		messages[i] = p.message(&pages[i])
	}
	group, running := errgroup.WithContext(ctx)
	for done := 0; done < len(pages); {
		program, err := p.pool.acquire(running)
		if err != nil {
			return nil, cmp.Or(group.Wait(), err)
		}
		batch, into := nextBatch(messages[done:], int(p.batchSize.Load()), pageBytes), edits[done:]
		group.Go(func() error {
			defer p.pool.release(program)
			return p.readBatch(running, program, batch, known, into)
		})
		done += len(batch)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return edits, nil
}

func (p *PagePlugin) message(page *Page) *pb.Page {
	message := &pb.Page{
		Url: wire.Text(page.URL), ContentType: wire.Text(page.ContentType), Language: wire.Text(page.Language),
		Title: wire.Text(page.Title), Content: wire.Text(page.Content),
	}
	if len(page.Fields) > 0 {
		message.FieldsJson = text.JSON(page.Fields)
	}
	if p.plugin.description.WantsMarkdown {
		message.Markdown = wire.Text(page.Markdown)
	}
	if p.WantsBody(page.ContentType) {
		message.Body, message.Charset = page.Body, wire.Text(page.Charset)
	}
	return message
}

func pageBytes(page *pb.Page) int {
	return len(page.Url) + len(page.Title) + len(page.Content) + len(page.FieldsJson) + len(page.Markdown) + len(page.Body)
}

func (p *PagePlugin) readBatch(ctx context.Context, program *program, pages []*pb.Page, known settings.Fields, into []PageEdit) error {
	return askAbout(ctx, program, question[*pb.ReadResponse]{
		requests: []*pb.ConfigureRequest{p.plugin.request}, items: len(pages), timeout: p.timeout,
		name: func(i int) string { return "page " + quoteURL(pages[i].Url) },
		send: func(ctx context.Context, rpc pb.URLPluginClient, instances []uint32, first, count int) (*pb.ReadResponse, error) {
			defer p.resizeBatches(count, time.Now())
			return rpc.Read(ctx, &pb.ReadRequest{Instance: instances[0], Pages: pages[first : first+count]})
		},
		take: func(first, count int, response *pb.ReadResponse) error {
			return p.readAnswers(response.Answers, pages[first:first+count], known, into[first:])
		},
	})
}

func (p *PagePlugin) resizeBatches(pages int, start time.Time) {
	fitting := int64(pages) * int64(pageBatchTime) / int64(time.Since(start)+1)
	p.batchSize.Store(max(1, min(fitting, pageBatchGrowth*p.batchSize.Load(), maxBatchPages)))
}

func (p *PagePlugin) readAnswers(answers []*pb.PageAnswer, pages []*pb.Page, known settings.Fields, into []PageEdit) (err error) {
	for i, answer := range answers[:min(len(answers), len(pages))] {
		if into[i], err = editOf(answer, known); err != nil {
			return fmt.Errorf("plugin %s failed on the page %s: %s", p.plugin.describeRule(nil), quoteURL(pages[i].Url), text.Escape(err.Error()))
		}
	}
	if len(answers) != len(pages) {
		return fmt.Errorf("plugin %s answered with the wrong count: %d answers for %d pages", p.Name(), len(answers), len(pages))
	}
	return nil
}
