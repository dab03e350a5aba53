package sdk_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/schema"
)

type wordSettings struct {
	Word string      `key:"word" default:"bad"`
	List schema.File `key:"list"`
}

func (s *wordSettings) Load(setup *sdk.Setup) error {
	for line := range sdk.Lines("list", setup.File(s.List)) {
		setup.Report(sdk.Problem{Rule: line, Message: "odd", Warning: line.Text == "?"})
	}
	if s.Word == "" {
		return errors.New("no word")
	}
	return nil
}

var (
	noWord = sdk.Filter("no_word", "", func(s *wordSettings, url string) sdk.Answer {
		switch {
		case url == "panic":
			panic("here")
		case strings.Contains(url, s.Word):
			return sdk.Reject("it holds " + s.Word)
		}
		return sdk.Accept()
	})
	lower = sdk.Normalizer("lower", "", func(_ *struct{}, url string) sdk.Answer { return sdk.Rewrite(strings.ToLower(url)) })
)

func configure(t *testing.T, service pb.URLPluginServer, name string, kind pb.Kind, settings, list string) *pb.ConfigureResponse {
	request := &pb.ConfigureRequest{Name: name, Kind: kind, SettingsJson: settings, Files: map[string][]byte{"l": []byte(list)}}
	return assert.Must(service.Configure(t.Context(), request))
}

func TestOnlyAMistakeWithholdsTheInstance(t *testing.T) {
	service := sdk.Service(noWord)
	warned := configure(t, service, "no_word", pb.Kind_KIND_FILTER, `{"list": "l"}`, "?")
	assert.Equal(t, "1 true", fmt.Sprint(warned.Instance, warned.Problems[0].Warning))
	wrong := configure(t, service, "no_word", pb.Kind_KIND_FILTER, `{"list": "l"}`, "?\n!")
	assert.Equal(t, "0 2", fmt.Sprint(wrong.Instance, wrong.Problems[1].Rule.Line))
	for _, settings := range []string{`{"word": ""}`, `{"word": 1}`, `[`} {
		refused := configure(t, service, "no_word", pb.Kind_KIND_FILTER, settings, "")
		assert.Equal(t, "0 1", fmt.Sprint(refused.Instance, len(refused.Problems)))
	}
}

func TestEachInstanceSeesWhatTheOneBeforeLetThrough(t *testing.T) {
	service := sdk.Service(noWord, lower)
	first, second := configure(t, service, "lower", pb.Kind_KIND_NORMALIZER, "{}", ""), configure(t, service, "no_word", pb.Kind_KIND_FILTER, "{}", "")
	response := assert.Must(service.Decide(t.Context(), wire.Batch([]string{"ok", "BAD", "bad2"}, first.Instance, second.Instance, first.Instance)))
	assert.Equal(t, "[0 1 0] [0 1 1] [0]", fmt.Sprint(response.Picks, response.Then[0].Picks, response.Then[1].Picks))

	response = assert.Must(service.Decide(t.Context(), wire.Batch([]string{"ok", "panic"}, second.Instance)))
	assert.Equal(t, "panic: here", response.Answers[response.Picks[1]-1].Reason)

	_, err := service.Decide(t.Context(), &pb.DecideRequest{Instance: first.Instance, Lengths: []uint32{9}})
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
	_, err = service.Decide(t.Context(), wire.Batch(nil, 9))
	assert.Equal(t, codes.NotFound, status.Code(err))
	_, err = service.Read(t.Context(), &pb.ReadRequest{Instance: first.Instance})
	assert.Equal(t, codes.NotFound, status.Code(err))
}

func TestLinesReadsAFileHoweverItWasSaved(t *testing.T) {
	for _, content := range []string{"a\nb", "\ufeffa\r\nb\r\n", "a\rb\r", "\xff\xfea\x00\n\x00b\x00"} {
		assert.Equal(t, "[{a k 1} {b k 2}]", fmt.Sprint(slices.Collect(sdk.Lines("k", []byte(content)))))
	}
}

func readPages(t *testing.T, read func(*sdk.Page) error, pages ...*pb.Page) []*pb.PageAnswer {
	service := sdk.Service(sdk.PagePlugin("p", "", func(_ *struct{}, page *sdk.Page) error { return read(page) }, sdk.PageOptions{}))
	instance := configure(t, service, "p", pb.Kind_KIND_PAGE, "{}", "").Instance
	return assert.Must(service.Read(t.Context(), &pb.ReadRequest{Instance: instance, Pages: pages})).Answers
}

func TestAPageIsAnsweredWithWhatChanged(t *testing.T) {
	answer := readPages(t, func(page *sdk.Page) error {
		page.Title, page.Content = "", strings.Clone(page.Content)
		page.Fields["day"] = time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
		page.Fields["tags"].([]any)[0] = "y"
		delete(page.Fields, "dropped")
		return nil
	}, &pb.Page{Title: "T", Content: "C", FieldsJson: `{"kept": [1], "dropped": 2, "tags": ["x"]}`})[0]
	assert.Equal(t, true, answer.Title != nil && *answer.Title == "" && answer.Content == nil && answer.Markdown == nil)
	assert.Equal(t, `{"day":"2026-03-03T00:00:00Z","dropped":null,"tags":["y"]}`, answer.FieldsJson)
}

func TestAFailureEndsABatchOfPages(t *testing.T) {
	for want, fail := range map[string]func(*sdk.Page) error{
		"no luck":          func(*sdk.Page) error { return errors.New("no luck") },
		"panic: here":      func(*sdk.Page) error { panic("here") },
		"cannot be stored": func(page *sdk.Page) error { page.Fields["n"] = make(chan int); return nil },
	} {
		answers := readPages(t, func(page *sdk.Page) error {
			if page.Title == "bad" {
				return fail(page)
			}
			page.Skip("fine")
			return nil
		}, &pb.Page{}, &pb.Page{Title: "bad"}, &pb.Page{})
		assert.Equal(t, "2 fine", fmt.Sprint(len(answers), " ", answers[0].GetSkip()))
		assert.Contains(t, answers[1].GetFailure(), want)
	}
}
