package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// Service gives the gRPC service that [Serve] runs, for callers in the same process.
func Service(plugins ...Plugin) pb.URLPluginServer { return &service{plugins: plugins} }

type service struct {
	pb.UnimplementedURLPluginServer
	plugins []Plugin

	mu        sync.RWMutex
	instances []decider // instance n is at n-1
}

func (s *service) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	response := &pb.DescribeResponse{}
	for _, plugin := range s.plugins {
		response.Plugins = append(response.Plugins, plugin.description)
	}
	return response, nil
}

func (s *service) Configure(_ context.Context, request *pb.ConfigureRequest) (*pb.ConfigureResponse, error) {
	found := slices.IndexFunc(s.plugins, func(p Plugin) bool {
		return p.description.Name == request.Name && p.description.Kind == request.Kind
	})
	if found < 0 {
		return nil, status.Errorf(codes.NotFound, "there is no %s named %q", request.Kind.Word(), request.Name)
	}
	var values schema.Values
	var decide decider
	setup := &Setup{files: request.Files}
	err := json.Unmarshal([]byte(request.SettingsJson), &values)
	if err == nil {
		decide, err = s.plugins[found].configure(values, setup)
	}
	if err != nil {
		setup.Report(Problem{Message: err.Error()})
	}

	response := &pb.ConfigureResponse{}
	for _, p := range setup.problems {
		response.Problems = append(response.Problems, &pb.Problem{
			Rule: p.Rule.wire(), Column: uint32(p.Column), Message: asText(p.Message), Fix: asText(p.Fix), Warning: p.Warning,
		})
	}
	if !slices.ContainsFunc(setup.problems, func(p Problem) bool { return !p.Warning }) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.instances = append(s.instances, decide)
		response.Instance = uint32(len(s.instances))
	}
	return response, nil
}

func (s *service) Decide(_ context.Context, request *pb.DecideRequest) (*pb.DecideResponse, error) {
	s.mu.RLock()
	instances := s.instances
	s.mu.RUnlock()
	if request.Instance == 0 || int(request.Instance) > len(instances) {
		return nil, status.Errorf(codes.NotFound, "there is no instance %d", request.Instance)
	}
	total := 0
	for _, length := range request.Lengths {
		total += int(length)
	}
	if total != len(request.Urls) {
		return nil, status.Errorf(codes.InvalidArgument, "the lengths add up to %d, but the URLs have %d bytes", total, len(request.Urls))
	}
	return decideAll(instances[request.Instance-1], string(request.Urls), request.Lengths), nil
}

func decideAll(decide decider, urls string, lengths []uint32) (response *pb.DecideResponse) {
	response = &pb.DecideResponse{Picks: make([]uint32, len(lengths))}
	add := func(answer Answer) uint32 {
		response.Answers = append(response.Answers, answer.wire())
		return uint32(len(response.Answers))
	}
	var current int
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic: %v\n%s", cause, debug.Stack())
			response.Picks[current] = add(Fail(fmt.Errorf("panic: %v", cause)))
		}
	}()

	shared := map[Answer]uint32{}
	previous, pick := Accept(), uint32(0)
	for current = range lengths {
		url := urls[:lengths[current]]
		urls = urls[len(url):]
		answer := decide(url)
		switch {
		case answer.action == pb.Action_ACTION_REWRITE:
			if answer.text != url {
				response.Picks[current] = add(answer)
			}
			continue
		case answer.action == pb.Action_ACTION_FAIL:
			response.Picks[current] = add(answer)
			return response // the host drops the whole batch
		case answer == previous:
		case answer == Accept():
			pick = 0
		default:
			if pick = shared[answer]; pick == 0 {
				pick = add(answer)
				shared[answer] = pick
			}
		}
		previous, response.Picks[current] = answer, pick
	}
	return response
}

func (a Answer) wire() *pb.Answer {
	if a.action == pb.Action_ACTION_REWRITE {
		return &pb.Answer{Action: a.action, Url: []byte(a.text), Rule: a.rule.wire()}
	}
	return &pb.Answer{Action: a.action, Reason: asText(a.text), Rule: a.rule.wire()}
}

func (r Rule) wire() *pb.Rule {
	if r == (Rule{}) {
		return nil
	}
	return &pb.Rule{Text: asText(r.Text), Setting: r.Setting, Line: uint32(r.Line)}
}

// asText keeps a message that quotes an odd URL from failing the whole call: protobuf strings must be UTF-8.
func asText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
