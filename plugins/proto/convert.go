package pluginpb

import (
	"strings"

	"github.com/crawlplan/crawlplan/schema"
)

// Word gives "filter" or "normalizer".
func (k Kind) Word() string { return strings.ToLower(strings.TrimPrefix(k.String(), "KIND_")) }

// Word gives "accept", "reject", "rewrite" or "fail".
func (a Action) Word() string { return strings.ToLower(strings.TrimPrefix(a.String(), "ACTION_")) }

// SettingOf describes a field on the wire.
func SettingOf(field schema.Field) *Setting {
	setting := &Setting{
		Key: field.Key, Type: string(field.Kind), Help: field.Help, Default: field.Default,
		Required: field.Required, Choices: field.Enum, Min: field.Min, Max: field.Max,
	}
	if field.Item != nil {
		setting.Item = SettingOf(*field.Item)
	}
	for _, member := range field.Fields {
		setting.Fields = append(setting.Fields, SettingOf(member))
	}
	return setting
}

// Field is the reverse of SettingOf.
func (s *Setting) Field() schema.Field {
	field := schema.Field{
		Key: s.Key, Kind: schema.Kind(s.Type), Help: s.Help, Default: s.Default,
		Required: s.Required, Enum: s.Choices, Min: s.Min, Max: s.Max,
	}
	if s.Item != nil {
		item := s.Item.Field()
		field.Item = &item
	}
	for _, member := range s.Fields {
		field.Fields = append(field.Fields, member.Field())
	}
	return field
}

// Fields gives the plugin's settings.
func (d *Description) Fields() []schema.Field { return (&Setting{Fields: d.Settings}).Field().Fields }

// Batch packs URLs into a request to one or more instances.
func Batch(urls []string, instances ...uint32) *DecideRequest {
	request := &DecideRequest{Instance: instances[0], Then: instances[1:], Lengths: make([]uint32, len(urls))}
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
