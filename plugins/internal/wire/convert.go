package wire

import (
	"fmt"
	"strings"
	"unicode/utf8"

	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// Word gives a kind or an action as messages name it: "filter", "reject".
func Word(value fmt.Stringer) string {
	if value == pb.Kind_KIND_PAGE {
		return "page plugin"
	}
	_, word, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(word)
}

// Settings describes fields on the wire.
func Settings(fields []schema.Field) (settings []*pb.Setting) {
	for _, field := range fields {
		setting := &pb.Setting{
			Key: field.Key, Type: string(field.Kind), Help: field.Help, Default: field.Default,
			Required: field.Required, Choices: field.Enum, Min: field.Min, Max: field.Max, Fields: Settings(field.Fields),
		}
		if field.Item != nil {
			setting.Item = Settings([]schema.Field{*field.Item})[0]
		}
		settings = append(settings, setting)
	}
	return settings
}

// Fields is the reverse of Settings.
func Fields(settings []*pb.Setting) (fields []schema.Field) {
	for _, s := range settings {
		field := schema.Field{
			Key: s.Key, Kind: schema.Kind(s.Type), Help: s.Help, Default: s.Default,
			Required: s.Required, Enum: s.Choices, Min: s.Min, Max: s.Max, Fields: Fields(s.Fields),
		}
		if s.Item != nil {
			field.Item = &Fields([]*pb.Setting{s.Item})[0]
		}
		fields = append(fields, field)
	}
	return fields
}

// Batch packs URLs into a request to one or more instances.
func Batch(urls []string, instances ...uint32) *pb.DecideRequest {
	request := &pb.DecideRequest{Instance: instances[0], Then: instances[1:], Lengths: make([]uint32, len(urls))}
	total := 0
	for i, url := range urls {
		request.Lengths[i] = uint32(len(url))
		total += len(url)
	}
	request.Urls = make([]byte, 0, total)
	for _, url := range urls {
		request.Urls = append(request.Urls, url...)
	}
	return request
}

// Text replaces bytes that are not UTF-8, for which protobuf would refuse a whole message.
func Text(text string) string {
	if utf8.ValidString(text) { // many times faster than the repair
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
