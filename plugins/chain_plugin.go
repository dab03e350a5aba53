package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// chainPlugin is a configured plugin in a chain.
type chainPlugin struct {
	entry
	name        string
	description *pb.Description
	service     service
	request     *pb.ConfigureRequest
	files       map[string]namedFile // by key, as "with.file"
	digest      [sha256.Size]byte
	takesThen   bool
}

// newChainPlugin gives nil if a problem is more than a warning.
func newChainPlugin(ctx context.Context, e entry, service service, read func(string) ([]byte, error)) (*chainPlugin, schema.Problems, error) {
	served, err := service.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	description, problems := e.choose(served.Plugins)
	if description == nil {
		return nil, problems, nil
	}
	check := settingsCheck{entry: e, plugin: description.Name, read: read, files: map[string]namedFile{}}
	values := check.object("with", wire.Fields(description.Settings), e.With)
	if len(check.problems) > 0 {
		return nil, check.problems, nil
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return nil, nil, fmt.Errorf("the settings of %s: %w", description.Name, err)
	}
	p := &chainPlugin{entry: e, name: description.Name, description: description, service: service, files: check.files, takesThen: served.TakesThen}
	p.request = &pb.ConfigureRequest{Name: p.name, Kind: e.kind, SettingsJson: string(encoded), Files: map[string][]byte{}}
	for _, file := range p.files {
		p.request.Files[file.name] = file.content
	}
	p.digest = sha256.Sum256(fmt.Appendf(nil, "%q %q %q %#v", service.identity(), p.name, wire.Word(e.kind), p.withChecksums("with", values)))

	found, err := service.configure(ctx, p.request)
	for _, problem := range found {
		problems = append(problems, p.problemOf(problem))
	}
	if err != nil || firstError(found) != nil {
		return nil, problems, err
	}
	return p, problems, nil
}

// withChecksums gives the settings with each file's name replaced by the checksum of its content.
func (p *chainPlugin) withChecksums(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := map[string]any{}
		for name, member := range value {
			members[name] = p.withChecksums(key+"."+name, member)
		}
		return members
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = p.withChecksums(key+"."+strconv.Itoa(i), item)
		}
		return items
	}
	if file, ok := p.files[key]; ok {
		return sha256.Sum256(file.content)
	}
	return fmt.Sprintf("%q", fmt.Sprint(value)) // alike for 1 and 1.0, which JSON does not tell apart
}

// locate finds a rule in its file, or else in the plan.
func (p *chainPlugin) locate(rule *pb.Rule) (at schema.Position, inFile bool) {
	if rule.GetSetting() == "" {
		return p.place(""), false
	}
	key := "with." + rule.Setting
	if rule.Line == 0 {
		return p.place(key), false
	}
	if file, ok := p.files[key]; ok {
		return schema.Position{File: p.path(file.name), Line: int(rule.Line)}, true
	}
	return p.place(key + "." + strconv.Itoa(int(rule.Line)-1)), false
}

func (p *chainPlugin) problemOf(problem *pb.Problem) schema.Problem {
	at, inFile := p.locate(problem.Rule)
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
	return schema.Problem{At: at, Code: code, What: p.name + ": " + problem.Message, Fix: problem.Fix, Warning: problem.Warning}
}

// describeRule names the plugin and its rule, as in: regex -\.zip$ (rules.txt:3).
func (p *chainPlugin) describeRule(rule *pb.Rule) string {
	by := strings.TrimSpace(p.name + " " + rule.GetText())
	at, _ := p.locate(rule)
	at.Column = 0
	if at.File != "" {
		by += " (" + at.String() + ")"
	}
	return by
}
