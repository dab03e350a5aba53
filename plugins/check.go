package plugins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

// Outcome is the result of one check of the conformance suite.
type Outcome struct {
	Check  string
	Detail string
	Err    error
}

// Check runs the conformance suite on a user's program, and reports each outcome as it comes. It uses the plugin's
// With as settings that must be accepted, and samples beside its own URLs.
func (h *Host) Check(ctx context.Context, plugin Plugin, samples []string, report func(Outcome)) {
	command, problems, err := entry{Plugin: plugin}.command()
	if len(problems) > 0 {
		err = fmt.Errorf("%s (%s)", problems[0].What, problems[0].Fix)
	}
	s := &suite{program: &program{command: command, timeout: h.timeout, log: h.log}, report: report}
	s.ownURLs, s.samples = samples, append(slices.Clone(samples), sampleURLs()...)
	defer s.program.close()

	started := s.run("handshake", func() (string, error) {
		if err != nil {
			return "", err
		}
		return fmt.Sprint("protocol ", wire.Version), s.program.ensureRunning(ctx)
	})
	if !started {
		return
	}
	var served []*pb.Description
	described := s.run("description", func() (string, error) {
		response, err := s.program.describe(ctx)
		served = response.GetPlugins()
		return summarize(served), err
	})
	if !described {
		return
	}
	for _, description := range served {
		if len(served) > 1 {
			s.prefix = wire.Word(description.Kind) + ": "
		}
		e := entry{plugin, description.Kind}
		e.With = settingsOf(description, served, plugin.With)
		s.checkPlugin(ctx, e, h.readFile)
	}
	s.prefix = ""
	s.run("clean exit", func() (string, error) { return "", s.exits(ctx, "it was told to", (*process).stop) })
	s.run("exit with the host", func() (string, error) {
		return "", s.exits(ctx, "its standard input ended", func(p *process) { p.stdin.Close() })
	})
}

type suite struct {
	program *program
	ownURLs []string // the user's
	samples []string
	prefix  string
	report  func(Outcome)
}

// run fails a check during which the plugin died, although the host restarted it.
func (s *suite) run(name string, check func() (string, error)) bool {
	before := s.program.restarts
	detail, err := check()
	if err == nil && s.program.restarts > before {
		err = errors.New("the plugin crashed or hung, and answered only after a restart")
	}
	if err != nil {
		detail = ""
		s.program.discard()
	}
	s.report(Outcome{s.prefix + name, detail, err})
	return err == nil
}

func summarize(served []*pb.Description) string {
	var summaries []string
	for _, description := range served {
		var keys []string
		for _, setting := range description.Settings {
			keys = append(keys, setting.Key)
		}
		summaries = append(summaries, fmt.Sprintf("%s %s(%s)", wire.Word(description.Kind), description.Name, strings.Join(keys, ", ")))
	}
	return strings.Join(summaries, "; ")
}

// settingsOf leaves out the values that are meant for another plugin of the same program.
func settingsOf(own *pb.Description, served []*pb.Description, values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		has := func(d *pb.Description) bool {
			return slices.ContainsFunc(d.Settings, func(s *pb.Setting) bool { return s.Key == key })
		}
		if has(own) || !slices.ContainsFunc(served, has) {
			kept[key] = value
		}
	}
	return kept
}

func (s *suite) checkPlugin(ctx context.Context, e entry, read func(string) ([]byte, error)) {
	var l *chainPlugin
	configured := s.run("settings", func() (string, error) {
		made, problems, err := newChainPlugin(ctx, e, s.program, read)
		l = made
		if err == nil && l == nil {
			return "", fmt.Errorf("%w\ngive the plugin's settings as --with KEY=VALUE", withoutWarnings(problems))
		}
		return "", err
	})
	if !configured {
		return
	}
	s.run("bad settings", func() (string, error) { return "", s.refusesBadSettings(ctx, l.request) })
	if e.kind == pb.Kind_KIND_PAGE {
		s.checkPagePlugin(ctx, l)
	} else {
		s.checkURLPlugin(ctx, l)
	}
}

func (s *suite) checkURLPlugin(ctx context.Context, l *chainPlugin) {
	decide := func(urls []string) ([]Verdict, error) { // a chain of its own has nothing in its cache
		return newChain([]*chainPlugin{l}).Decide(ctx, urls, Normalize|Filter)
	}
	oneCall := func(urls []string) error {
		return batchCallsOf([]*chainPlugin{l}, Normalize|Filter)[0].askBatch(ctx, urls, func(int, *answer) {})
	}

	s.run("empty batch", func() (string, error) { return "", oneCall(nil) })
	s.run("odd bytes", func() (string, error) { return "", oneCall(oddURLs()) })
	s.run("large batch", func() (string, error) { return "", oneCall(numberedURLs(0, maxBatchURLs, maxBatchBytes/maxBatchURLs)) })
	s.run("large files", func() (string, error) { return "", s.takesLargeFiles(ctx, l.request) })
	s.run("same answer twice", func() (string, error) { return s.isDeterministic(decide) })
	if l.kind == pb.Kind_KIND_NORMALIZER {
		s.run("stable on its own output", func() (string, error) { return s.isIdempotent(decide) })
	}
	shortURLs := func(first, count int) []string { return numberedURLs(first, count, 0) }
	s.run("speed", func() (string, error) { return speed("URLs", firstBatchURLs, shortURLs, decide) })
}

func (s *suite) refusesBadSettings(ctx context.Context, good *pb.ConfigureRequest) error {
	for _, bad := range []string{`{"unfinished":`, `["a list"]`} {
		problems, err := s.program.configure(ctx, &pb.ConfigureRequest{Name: good.Name, Kind: good.Kind, SettingsJson: bad})
		if err != nil {
			return fmt.Errorf("given the settings %s, it must answer with a problem, but %w", bad, err)
		}
		if mistake := firstError(problems); mistake.GetMessage() == "" {
			return fmt.Errorf("it found no problem with the settings %s", bad)
		}
	}
	return nil
}

// takesLargeFiles goes past gRPC's default limit of 4 MiB, as a long blocklist would.
func (s *suite) takesLargeFiles(ctx context.Context, good *pb.ConfigureRequest) error {
	request := proto.CloneOf(good)
	request.Files = map[string][]byte{"a file that no setting names": make([]byte, 8<<20)}
	maps.Copy(request.Files, good.Files)
	_, err := s.program.configure(ctx, request)
	return err
}

type decideFunc func([]string) ([]Verdict, error)

// isDeterministic asks again from several goroutines, in other batches and another order, and then asks a new process.
func (s *suite) isDeterministic(decide decideFunc) (string, error) {
	first, err := decide(s.samples)
	if err != nil {
		return "", err
	}
	askAgain := func(from, to int) error {
		again, err := decide(s.samples[from:to])
		for i := range again {
			if again[i] != first[from+i] {
				return fmt.Errorf("for %s it said %s, and then %s", quoteURL(s.samples[from+i]), first[from+i].summary(), again[i].summary())
			}
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for to, step := len(first), 1+len(first)/100; to > 0; to -= step {
		group.Go(func() error { return askAgain(max(0, to-step), to) })
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	s.program.discard()
	accepted := len(slices.DeleteFunc(slices.Clone(first), func(v Verdict) bool { return !v.Accepted }))
	return fmt.Sprintf("%d URLs, %d accepted", len(first), accepted), askAgain(0, len(first))
}

func (v Verdict) summary() string {
	if v.Accepted {
		return "accept as " + quoteURL(v.URL)
	}
	return "reject (" + v.Reason + ")"
}

func (s *suite) isIdempotent(decide decideFunc) (string, error) {
	first, err := decide(s.samples)
	var inputs, results []string
	for i, verdict := range first {
		if verdict.Accepted && verdict.URL != s.samples[i] {
			inputs, results = append(inputs, s.samples[i]), append(results, verdict.URL)
		}
	}
	second, secondErr := decide(results)
	for i, verdict := range second {
		if !verdict.Accepted || verdict.URL != results[i] {
			return "", fmt.Errorf("it turned %s into %s, and of that it said %s", quoteURL(inputs[i]), quoteURL(results[i]), verdict.summary())
		}
	}
	return fmt.Sprintf("%d URLs rewritten", len(results)), errors.Join(err, secondErr)
}

// speed asks about ever more items, for a quarter of a second.
func speed[Item, Answer any](noun string, size int, items func(first, count int) []Item, ask func([]Item) ([]Answer, error)) (string, error) {
	var count int
	var took time.Duration
	for ; took < time.Second/4; size = min(2*size, 4*maxBatchURLs) {
		batch, start := items(count, size), time.Now()
		if _, err := ask(batch); err != nil {
			return "", err
		}
		count, took = count+size, took+time.Since(start)
	}
	return text.Number(int(float64(count)/took.Seconds())) + " " + noun + " a second", nil
}

// exits requires that a fresh process ends by itself, and successfully, after tell.
func (s *suite) exits(ctx context.Context, occasion string, tell func(*process)) error {
	defer s.program.discard()
	if _, err := s.program.describe(ctx); err != nil {
		return err
	}
	p := s.program.process
	tell(p)
	ended := p.awaitExit()
	if !ended || !p.cmd.ProcessState.Exited() {
		return p.errorf("did not exit within %s after %s", exitGrace, occasion)
	}
	if !p.cmd.ProcessState.Success() {
		return p.errorf("ended with %s after %s", p.cmd.ProcessState, occasion)
	}
	return nil
}
