package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// Service gives the gRPC service that [Serve] runs, for callers in the same process.
func Service(plugins ...Plugin) pb.URLPluginServer { return &service{plugins: plugins} }

type service struct {
	pb.UnimplementedURLPluginServer
	plugins []Plugin

	mu        sync.RWMutex
	instances []instance // instance n is at n-1
}

func (s *service) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	response := &pb.DescribeResponse{TakesThen: true}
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
		return nil, status.Errorf(codes.NotFound, "there is no %s named %q", wire.Word(request.Kind), request.Name)
	}
	var values schema.Values
	var configured instance
	setup := &Setup{files: request.Files}
	err := json.Unmarshal([]byte(request.SettingsJson), &values)
	if err == nil {
		configured, err = s.plugins[found].configure(values, setup)
	}
	if err != nil {
		setup.Report(Problem{Message: err.Error()})
	}

	response := &pb.ConfigureResponse{}
	for _, p := range setup.problems {
		response.Problems = append(response.Problems, &pb.Problem{
			Rule: p.Rule.message(), Column: uint32(p.Column), Message: wire.Text(p.Message), Fix: wire.Text(p.Fix), Warning: p.Warning,
		})
	}
	if !slices.ContainsFunc(setup.problems, func(p Problem) bool { return !p.Warning }) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.instances = append(s.instances, configured)
		response.Instance = uint32(len(s.instances))
	}
	return response, nil
}

// instance gives one with no function for a number that Configure has not given out.
func (s *service) instance(number uint32) instance {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if number == 0 || int(number) > len(s.instances) {
		return instance{}
	}
	return s.instances[number-1]
}

func (s *service) Decide(_ context.Context, request *pb.DecideRequest) (*pb.DecideResponse, error) {
	urls, err := unpack(request)
	if err != nil {
		return nil, err
	}
	var responses []*pb.DecideResponse
	for _, instance := range append([]uint32{request.Instance}, request.Then...) {
		decide := s.instance(instance).decide
		if decide == nil {
			return nil, status.Errorf(codes.NotFound, "there is no instance %d", instance)
		}
		response := &pb.DecideResponse{Picks: make([]uint32, len(urls))}
		urls, responses = decideAll(decide, urls, response), append(responses, response)
	}
	responses[0].Then = responses[1:]
	return responses[0], nil
}

func unpack(request *pb.DecideRequest) ([]string, error) {
	packed, urls := string(request.Urls), make([]string, len(request.Lengths))
	for i, length := range request.Lengths {
		if uint64(length) > uint64(len(packed)) {
			return nil, status.Error(codes.InvalidArgument, "the lengths add up to more than the URLs")
		}
		urls[i], packed = packed[:length], packed[length:]
	}
	return urls, nil
}

// decideAll fills in the response, and gives the URLs that pass, in the memory of urls. After a failure none do.
func decideAll(decide decider, urls []string, response *pb.DecideResponse) []string {
	add := func(answer Answer) uint32 {
		response.Answers = append(response.Answers, answer.message())
		return uint32(len(response.Answers))
	}
	var current int
	defer func() {
		if cause := recover(); cause != nil {
			response.Picks[current] = add(Fail(reportPanic(cause)))
		}
	}()

	passed := urls[:0]
	shared := map[Answer]uint32{Accept(): 0}
	previous, pick := Accept(), uint32(0)
	for current = range urls {
		url := urls[current]
		answer := decide(url)
		switch answer.action {
		case pb.Action_ACTION_FAIL:
			response.Picks[current] = add(answer)
			return nil
		case pb.Action_ACTION_REWRITE:
			passed = append(passed, answer.text)
			if answer.text != url {
				response.Picks[current] = add(answer)
			}
			continue
		case pb.Action_ACTION_ACCEPT:
			passed = append(passed, url)
		}
		if answer != previous {
			var known bool
			pick, known = shared[answer]
			if !known {
				pick = add(answer)
				shared[answer] = pick
			}
		}
		previous, response.Picks[current] = answer, pick
	}
	return passed
}

func (a Answer) message() *pb.Answer {
	if a.action == pb.Action_ACTION_REWRITE {
		return &pb.Answer{Action: a.action, Url: []byte(a.text), Rule: a.rule.message()}
	}
	return &pb.Answer{Action: a.action, Reason: wire.Text(a.text), Rule: a.rule.message()}
}

func (r Rule) message() *pb.Rule {
	if r == (Rule{}) {
		return nil
	}
	return &pb.Rule{Text: wire.Text(r.Text), Setting: r.Setting, Line: uint32(r.Line)}
}

// reportPanic prints the stack for the host's log, and gives the error with which the step fails.
func reportPanic(cause any) error {
	fmt.Fprintf(os.Stderr, "panic: %v\n%s", cause, debug.Stack())
	return fmt.Errorf("panic: %v", cause)
}
