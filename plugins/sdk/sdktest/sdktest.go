// Package sdktest tries a plugin from a Go test, with no crawlplan and no child process:
//
//	p := sdktest.Configure(t, plugin, map[string]any{"word": "print"})
//	p.Accepts("https://example.org/")
//	p.Rejects("https://example.org/print/1")
package sdktest

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/schema"
)

// Instance is a configured plugin, whose methods fail the test if it answers otherwise.
type Instance struct {
	t       testing.TB
	service pb.URLPluginServer
	id      uint32
}

// Configure gives a plugin its settings, written as under with in a plan. Files are read from the test's folder.
func Configure(t testing.TB, plugin sdk.Plugin, settings map[string]any) *Instance {
	t.Helper()
	service := sdk.Service(plugin)
	described, err := service.Describe(t.Context(), &pb.DescribeRequest{})
	must(t, err)
	description := described.Plugins[0]
	encoded, err := json.Marshal(settings)
	must(t, err)
	request := &pb.ConfigureRequest{Name: description.Name, Kind: description.Kind, SettingsJson: string(encoded), Files: map[string][]byte{}}
	for key, value := range settings {
		known := slices.IndexFunc(description.Settings, func(s *pb.Setting) bool { return s.Key == key })
		if known < 0 {
			t.Fatalf("%s has no setting %q", description.Name, key)
		}
		if name, ok := value.(string); ok && description.Settings[known].Type == string(schema.KindFile) {
			request.Files[name], err = os.ReadFile(name)
			must(t, err)
		}
	}
	response, err := service.Configure(t.Context(), request)
	must(t, err)
	for _, problem := range response.Problems {
		if !problem.Warning {
			t.Fatalf("%s refuses its settings: %s", description.Name, problem.Message)
		}
	}
	return &Instance{t, service, response.Instance}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Accepts requires that the plugin lets each URL pass as it is.
func (p *Instance) Accepts(urls ...string) {
	p.t.Helper()
	for _, url := range urls {
		p.expect(url, pb.Action_ACTION_ACCEPT, "")
	}
}

// Rejects requires that the plugin rejects each URL.
func (p *Instance) Rejects(urls ...string) {
	p.t.Helper()
	for _, url := range urls {
		p.expect(url, pb.Action_ACTION_REJECT, "")
	}
}

// Rewrites requires that the plugin turns url into want, and leaves want alone.
func (p *Instance) Rewrites(url, want string) {
	p.t.Helper()
	if url != want {
		p.expect(url, pb.Action_ACTION_REWRITE, want)
	}
	p.Accepts(want)
}

func (p *Instance) expect(url string, action pb.Action, result string) {
	p.t.Helper()
	response, err := p.service.Decide(p.t.Context(), wire.Batch([]string{url}, p.id))
	must(p.t, err)
	got := &pb.Answer{Action: pb.Action_ACTION_ACCEPT}
	if pick := response.Picks[0]; pick > 0 {
		got = response.Answers[pick-1]
	}
	if got.Action != action || string(got.Url) != result {
		p.t.Errorf("%s: got %s %s%s, want %s %s", url, wire.Word(got.Action), got.Url, got.Reason, wire.Word(action), result)
	}
}
