package plugins

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/display"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	maxBatchURLs  = 4096
	maxBatchBytes = 1 << 20
	// A link starts with small batches and sizes them to take about batchTime, so that a slow plugin meets its deadline.
	firstBatchURLs = 256
	batchTime      = time.Second
)

// link is a configured plugin in a chain.
type link struct {
	entry
	name      string
	service   service
	request   *pb.ConfigureRequest
	files     map[string]namedFile // by key, as "with.file"
	digest    [sha256.Size]byte
	batchSize atomic.Int64
}

// newLink gives no link if a problem is more than a warning.
func newLink(ctx context.Context, e entry, service service, read func(string) ([]byte, error)) (*link, schema.Problems, error) {
	served, err := service.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	description, problems := e.choose(served)
	if description == nil {
		return nil, problems, nil
	}
	check := settingsCheck{entry: e, plugin: description.Name, read: read, files: map[string]namedFile{}}
	values := check.object("with", description.Fields(), e.With)
	if len(check.problems) > 0 {
		return nil, check.problems, nil
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return nil, nil, fmt.Errorf("the settings of %s: %w", description.Name, err)
	}
	l := &link{entry: e, name: description.Name, service: service, files: check.files}
	l.request = &pb.ConfigureRequest{Name: l.name, Kind: e.kind, SettingsJson: string(encoded), Files: map[string][]byte{}}
	for _, file := range l.files {
		l.request.Files[file.name] = file.content
	}
	l.batchSize.Store(firstBatchURLs)
	l.digest = sha256.Sum256(fmt.Appendf(nil, "%q %q %q %#v", service.identity(), l.name, e.kind.Word(), l.withChecksums("with", values)))

	found, err := service.configure(ctx, l.request)
	for _, problem := range found {
		problems = append(problems, l.problemOf(problem))
	}
	if err != nil || firstMistake(found) != nil {
		return nil, problems, err
	}
	return l, problems, nil
}

// withChecksums gives the settings with each file's name replaced by the checksum of its content.
func (l *link) withChecksums(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := map[string]any{}
		for name, member := range value {
			members[name] = l.withChecksums(key+"."+name, member)
		}
		return members
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = l.withChecksums(key+"."+strconv.Itoa(i), item)
		}
		return items
	}
	if file, ok := l.files[key]; ok {
		return sha256.Sum256(file.content)
	}
	return fmt.Sprintf("%q", fmt.Sprint(value)) // alike for 1 and 1.0, which JSON does not tell apart
}

// locate finds a rule in its file, or else in the plan.
func (l *link) locate(rule *pb.Rule) (at schema.Position, inFile bool) {
	if rule.GetSetting() == "" {
		return l.place(""), false
	}
	key := "with." + rule.Setting
	if rule.Line == 0 {
		return l.place(key), false
	}
	if file, ok := l.files[key]; ok {
		return schema.Position{File: l.path(file.name), Line: int(rule.Line)}, true
	}
	return l.place(key + "." + strconv.Itoa(int(rule.Line)-1)), false
}

func (l *link) problemOf(problem *pb.Problem) schema.Problem {
	at, inFile := l.locate(problem.Rule)
	length, skipped := utf8.RuneCountInString(problem.Rule.GetText()), max(0, int(problem.Column)-1)
	switch quotes := at.Length - length; {
	case inFile:
		at.Column, at.Length = 1+skipped, max(0, length-skipped)
	case problem.Column > 0 && at.Column > 0 && (quotes == 0 || quotes == 2): // the plan spells the rule with no escapes
		at.Column, at.Length = at.Column+quotes/2+skipped, max(0, length-skipped)
	}
	code := "bad-rule"
	if problem.Warning {
		code = "doubtful-rule"
	}
	return schema.Problem{At: at, Code: code, What: l.name + ": " + problem.Message, Fix: problem.Fix, Warning: problem.Warning}
}

// by names the plugin and its rule, as in: regex -\.zip$ (rules.txt:3).
func (l *link) by(rule *pb.Rule) string {
	by := strings.TrimSpace(l.name + " " + rule.GetText())
	at, _ := l.locate(rule)
	if at.Column = 0; at.File != "" {
		by += " (" + at.String() + ")"
	}
	return by
}

// answer is a pb.Answer that has been checked.
type answer struct {
	action      pb.Action
	url, reason string
	rule        *pb.Rule
	by          string // filled in when it is first needed
}

func (l *link) byOf(a *answer) string {
	if a.by == "" {
		a.by = l.by(a.rule)
	}
	return a.by
}

// ask calls each with the answer to every URL, in order.
func (l *link) ask(ctx context.Context, urls []string, each func(i int, a *answer)) error {
	for done := 0; done < len(urls); {
		limit := int(l.batchSize.Load())
		batch := nextBatch(urls[done:], limit)
		start := time.Now()
		if err := l.askBatch(ctx, batch, func(i int, a *answer) { each(done+i, a) }); err != nil {
			return err
		}
		if took := time.Since(start); len(batch) == limit || took > batchTime {
			fitting := int64(len(batch)) * int64(batchTime) / int64(took+1)
			l.batchSize.Store(min(max(fitting, 1), maxBatchURLs))
		}
		done += len(batch)
	}
	return nil
}

func nextBatch(urls []string, limit int) []string {
	urls = urls[:min(len(urls), limit)]
	size := 0
	for i, url := range urls {
		if size += len(url); size > maxBatchBytes && i > 0 {
			return urls[:i]
		}
	}
	return urls
}

func (l *link) askBatch(ctx context.Context, urls []string, each func(i int, a *answer)) error {
	return l.service.decide(ctx, l.request, urls, func(first, count int, response *pb.DecideResponse) error {
		if len(response.Picks) != count {
			return fmt.Errorf("plugin %s answered with the wrong count: %d answers for %d URLs", l.name, len(response.Picks), count)
		}
		answers := make([]answer, 1, 1+len(response.Answers))
		answers[0].action = pb.Action_ACTION_ACCEPT
		for _, a := range response.Answers {
			answers = append(answers, answer{action: a.Action, url: string(a.Url), reason: a.Reason, rule: a.Rule})
		}
		for i, pick := range response.Picks {
			if int(pick) >= len(answers) {
				return fmt.Errorf("plugin %s picked answer %d of %d", l.name, pick, len(response.Answers))
			}
			if fault := l.faultOf(&answers[pick]); fault != "" {
				return fmt.Errorf("plugin %s failed on the URL %s: %s", l.byOf(&answers[pick]), quoteURL(urls[first+i]), display.Text(fault))
			}
			each(first+i, &answers[pick])
		}
		return nil
	})
}

// faultOf says why an answer is neither an acceptance, a rejection nor a rewrite.
func (l *link) faultOf(a *answer) string {
	switch a.action {
	case pb.Action_ACTION_ACCEPT:
	case pb.Action_ACTION_REJECT:
		if a.reason == "" {
			return "it rejected the URL with no reason"
		}
	case pb.Action_ACTION_REWRITE:
		if l.kind == pb.Kind_KIND_FILTER {
			return "it rewrote the URL, which only a normalizer may do"
		}
	case pb.Action_ACTION_FAIL:
		return cmp.Or(a.reason, "it gave no reason")
	default:
		return "it gave no answer"
	}
	return ""
}

func quoteURL(url string) string {
	if len(url) > 500 {
		return strconv.Quote(url[:500]) + "..."
	}
	return strconv.Quote(url)
}
