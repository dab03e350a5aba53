package plugins

import (
	"context"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/plugins/stock"
	"github.com/crawlplan/crawlplan/schema"
)

// Description is what a plugin says of itself.
type Description struct {
	Name     string         `json:"name"`
	Kind     string         `json:"kind"` // filter or normalizer
	Help     string         `json:"help"`
	Settings []schema.Field `json:"settings"`
}

// Stock describes the stock plugins.
func Stock() []Description {
	served, _ := newLocalStock().describe(context.Background()) // a local call cannot fail
	descriptions := make([]Description, len(served.Plugins))
	for i, d := range served.Plugins {
		descriptions[i] = Description{Name: d.Name, Kind: wire.Word(d.Kind), Help: d.Help, Settings: wire.Fields(d.Settings)}
	}
	return descriptions
}

// Preview checks a plan's plugins without starting any process, and gives every problem and warning. It is for
// validation: a run uses a [Host]. It calls readFile for each file that a stock plugin names.
//
// The chain holds the stock plugins, so what it rejects a run rejects too. It is nil after a mistake, or if a
// normalizer is a user's program.
func Preview(urls Settings, readFile func(path string) ([]byte, error)) (*Chain, schema.Problems) {
	service := newLocalStock()
	var plugins []*chainPlugin
	var all schema.Problems
	known := true
	for _, entry := range entries(urls) {
		problems := entry.checkKeys()
		if len(problems) == 0 && entry.isStock() {
			plugin, found, err := newChainPlugin(context.Background(), entry, service, readFile)
			plugins, problems = append(plugins, plugin), found
			if err != nil {
				problems = append(problems, entry.problem("with", "bad-value", "", "%v", err))
			}
		}
		all = append(all, problems...)
		known = known && (entry.isStock() || entry.kind == pb.Kind_KIND_FILTER)
	}
	if !known || len(withoutWarnings(all)) > 0 {
		return nil, all
	}
	return newChain(plugins), all
}

// PreviewProgram finds the mistakes in the keys of a page plugin or an [Exec] that show without starting it.
func PreviewProgram(program Plugin) schema.Problems { return entry{Plugin: program}.checkKeys() }

// localStock calls the stock plugins in this process.
type localStock struct {
	server    pb.URLPluginServer
	instances map[*pb.ConfigureRequest]uint32
}

func newLocalStock() *localStock {
	return &localStock{sdk.Service(stock.All()...), map[*pb.ConfigureRequest]uint32{}}
}

func (*localStock) identity() []string { return []string{stockRevision} }

func (s *localStock) describe(ctx context.Context) (*pb.DescribeResponse, error) {
	return s.server.Describe(ctx, &pb.DescribeRequest{})
}

func (s *localStock) configure(ctx context.Context, request *pb.ConfigureRequest) ([]*pb.Problem, error) {
	response, err := s.server.Configure(ctx, request)
	s.instances[request] = response.GetInstance()
	return response.GetProblems(), err
}

func (s *localStock) decide(ctx context.Context, requests []*pb.ConfigureRequest, urls []string, take func(int, int, *pb.DecideResponse) error) error {
	var instances []uint32
	for _, request := range requests {
		instances = append(instances, s.instances[request])
	}
	response, err := s.server.Decide(ctx, wire.Batch(urls, instances...))
	if err != nil {
		return err
	}
	return take(0, len(urls), response)
}
