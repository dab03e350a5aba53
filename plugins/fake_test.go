package plugins

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/schema"
)

const fakeFlag = "--serve-fake"

// fake is this test binary, as a user's plugin that behaves as named.
func fake(behaviour string) settings.Plugin {
	self, _ := os.Executable()
	return settings.Plugin{Run: []string{self, fakeFlag, behaviour}}
}

type fakeSettings struct {
	Word  string        `key:"word" default:"bad"`
	Limit int           `key:"limit" min:"1" max:"9"`
	Mode  string        `key:"mode" enum:"fast,slow"`
	Pause time.Duration `key:"pause"`
	List  schema.File   `key:"list"`

	listed string
}

func (s *fakeSettings) Load(setup *sdk.Setup) error {
	s.listed = string(setup.File(s.List))
	for line := range sdk.Lines("list", setup.File(s.List)) {
		if line.Text == "!" {
			setup.Report(sdk.Problem{Rule: line, Message: "no shouting"})
		}
	}
	return nil
}

// obey does what the URL says.
func obey(s *fakeSettings, url string) sdk.Answer {
	time.Sleep(s.Pause)
	switch url {
	case "crash":
		fmt.Fprintln(os.Stderr, "my last words")
		os.Exit(7)
	case "hang":
		fmt.Fprintln(os.Stderr, "going to sleep")
		time.Sleep(time.Hour)
	case "panic":
		panic("at the disco")
	case "nothing":
		return sdk.Answer{}
	case "rewrite":
		return sdk.Rewrite("other")
	case "print":
		fmt.Println("hello \x1b[31m")
	case "pid":
		return sdk.Reject(fmt.Sprint(os.Getpid()))
	case "env":
		return sdk.Reject(strings.Join(os.Environ(), " "))
	case "list":
		return sdk.Reject(s.listed)
	}
	if strings.Contains(url, s.Word) {
		return sdk.Reject("it holds " + s.Word)
	}
	return sdk.Accept()
}

// miscounting drops the last pick of a batch.
type miscounting struct{ pb.URLPluginServer }

func (m miscounting) Decide(ctx context.Context, request *pb.DecideRequest) (*pb.DecideResponse, error) {
	response, err := m.URLPluginServer.Decide(ctx, request)
	response.Picks = response.Picks[:max(0, len(response.Picks)-1)]
	return response, err
}

func serveRaw(service pb.URLPluginServer) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake(), Plugins: wire.PluginSet(service), GRPCServer: plugin.DefaultGRPCServer, Logger: hclog.NewNullLogger(),
	})
}

func serveFake(behaviour string) {
	filter := sdk.Filter("obey", "", obey)
	var calls atomic.Int64
	switch behaviour {
	case "obey":
		fmt.Print("a greeting with no line end 4")
		sdk.Serve(filter)
	case "miscount":
		fmt.Fprintln(os.Stderr, "counting is hard")
		serveRaw(miscounting{sdk.Service(filter)})
	case "future":
		serveRaw(fromTheFuture{sdk.Service(filter)})
	case "page":
		sdk.Serve(fakePagePlugin())
	case "unstable":
		sdk.Serve(sdk.Normalizer("unstable", "", func(_ *struct{}, url string) sdk.Answer { return sdk.Rewrite(url + "/") }))
	case "forgetful":
		sdk.Serve(sdk.Filter("forgetful", "", func(*struct{}, string) sdk.Answer { return sdk.Reject(fmt.Sprint(calls.Add(1))) }))
	case "fragile":
		sdk.Serve(sdk.Filter("fragile", "", func(_ *struct{}, url string) sdk.Answer {
			if strings.ToValidUTF8(url, "") != url {
				os.Exit(1)
			}
			return sdk.Accept()
		}))
	case "newer":
		fmt.Println("1|2|unix|/nowhere|grpc")
		time.Sleep(time.Hour)
	case "silent":
		fmt.Fprintln(os.Stderr, "waiting for input")
		time.Sleep(time.Hour)
	case "stranger":
		fmt.Fprintln(os.Stderr, "usage: stranger FILE")
		os.Exit(2)
	case "exec": // a host that gives a program a part of its input, and waits to be killed
		_ = NewHost(nil).Exec(context.Background(), Exec{Program: Plugin{Run: os.Args[3:]}, Log: slog.New(slog.NewTextHandler(os.Stdout, nil)),
			Input: func(w io.Writer) error {
				fmt.Fprintln(w, "a row")
				time.Sleep(time.Hour)
				return nil
			}})
	case "host": // a host that prints its plugin's pid, and waits to be killed
		chain, _ := NewHost(nil).Chain(context.Background(), filters(settings.Plugin{Run: os.Args[3:]}))
		verdicts, _ := chain.Decide(context.Background(), []string{"pid"}, Filter)
		fmt.Println(verdicts[0].Reason)
		time.Sleep(time.Hour)
	}
}
