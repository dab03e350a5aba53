// Package sdk turns a function into a crawlplan plugin, such as this URL filter:
//
//	type settings struct {
//		Word string `key:"word" default:"calendar" help:"URLs with this word are rejected."`
//	}
//
//	func decide(s *settings, url string) sdk.Answer {
//		if strings.Contains(url, s.Word) {
//			return sdk.Reject("it holds " + s.Word)
//		}
//		return sdk.Accept()
//	}
//
//	func main() { sdk.Serve(sdk.Filter("no_word", "Rejects URLs that hold a word.", decide)) }
//
// Settings are declared with the tags of package schema. If their struct is a [Loader], it can read files and
// prepare itself first. The function may be called from several goroutines, and its answer must depend on the URL
// and the settings alone. [PagePlugin] makes a plugin that reads pages.
package sdk

import (
	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// Plugin is a filter, a normalizer or a page plugin, ready for [Serve].
type Plugin struct {
	description *pb.Description
	configure   func(schema.Values, *Setup) (instance, error)
}

// instance is a plugin with its settings. It has the one function that fits its kind.
type instance struct {
	decide decider
	read   func(*Page) error
}

type decider func(url string) Answer

// Filter makes a plugin that accepts or rejects each URL.
func Filter[S any](name, help string, decide func(settings *S, url string) Answer) Plugin {
	return urlPlugin(pb.Kind_KIND_FILTER, name, help, decide)
}

// Normalizer makes a plugin that rewrites URLs, and may reject those that it cannot read.
// Given its own result, it must leave it as it is.
func Normalizer[S any](name, help string, decide func(settings *S, url string) Answer) Plugin {
	return urlPlugin(pb.Kind_KIND_NORMALIZER, name, help, decide)
}

func urlPlugin[S any](kind pb.Kind, name, help string, decide func(*S, string) Answer) Plugin {
	return define(kind, name, help, func(settings *S) instance {
		return instance{decide: func(url string) Answer { return decide(settings, url) }}
	})
}

func define[S any](kind pb.Kind, name, help string, bind func(*S) instance) Plugin {
	description := &pb.Description{Name: name, Kind: kind, Help: help, Settings: wire.Settings(schema.Describe[S]())}
	return Plugin{description, func(values schema.Values, setup *Setup) (instance, error) {
		settings, err := schema.Decode[S](values)
		if loader, ok := any(&settings).(Loader); ok && err == nil {
			err = loader.Load(setup)
		}
		return bind(&settings), err
	}}
}

// Answer is what a plugin says of one URL. The zero Answer is no answer, and fails the step.
type Answer struct {
	action pb.Action
	text   string // the new URL, or the reason
	rule   Rule
}

// Accept lets the URL pass as it is.
func Accept() Answer { return Answer{action: pb.Action_ACTION_ACCEPT} }

// Reject keeps the URL out of the crawl.
func Reject(reason string) Answer { return Answer{action: pb.Action_ACTION_REJECT, text: reason} }

// Rewrite gives a normalizer's result, which may be the URL itself.
func Rewrite(url string) Answer { return Answer{action: pb.Action_ACTION_REWRITE, text: url} }

// Fail says that the plugin cannot decide. It fails the step.
func Fail(err error) Answer { return Answer{action: pb.Action_ACTION_FAIL, text: err.Error()} }

// By names the rule behind the answer, which crawlplan shows with its file and line.
func (a Answer) By(rule Rule) Answer {
	a.rule = rule
	return a
}

// Rule is a place in a plugin's settings.
type Rule struct {
	Text    string // as it should be shown
	Setting string // a key
	Line    int    // from 1: the line of a file setting, or the item of a list; 0 is the setting itself
}
