package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// planKeys says where a plan lists the plugins of each kind.
var planKeys = map[pb.Kind]string{
	pb.Kind_KIND_FILTER: "urls.filters", pb.Kind_KIND_NORMALIZER: "urls.normalizers", pb.Kind_KIND_PAGE: "pages.plugins",
}

// ofKnownKinds leaves out what a program serves for later releases.
func ofKnownKinds(served []*pb.Description) []*pb.Description {
	return slices.DeleteFunc(served, func(d *pb.Description) bool { return planKeys[d.Kind] == "" })
}

// checkDescriptions makes sure that settings and answers can be checked against what a program says of itself.
func checkDescriptions(served []*pb.Description) error {
	if len(served) == 0 {
		return errors.New("it serves no filter, normalizer or page plugin")
	}
	for _, description := range served {
		if description.Name == "" {
			return errors.New("a plugin has no name")
		}
		if err := cmp.Or(checkPageFields(description.Fields), checkBodyTypes(description.BodyTypes)); err != nil {
			return fmt.Errorf("%s: %w", description.Name, err)
		}
		if err := checkField(schema.Field{Kind: schema.KindObject, Fields: wire.Fields(description.Settings)}); err != nil {
			return fmt.Errorf("%s: %w", description.Name, err)
		}
	}
	return nil
}

func checkField(field schema.Field) error {
	switch field.Kind {
	case schema.KindList, schema.KindMap:
		if field.Item == nil {
			return fmt.Errorf("a %s needs the type of its items", field.Kind)
		}
		return checkField(*field.Item)
	case schema.KindObject:
		for i, member := range field.Fields {
			if member.Key == "" || slices.ContainsFunc(field.Fields[:i], func(f schema.Field) bool { return f.Key == member.Key }) {
				return fmt.Errorf("the key %q is empty or repeated", member.Key)
			}
			if err := checkField(member); err != nil {
				return fmt.Errorf("setting %s: %w", member.Key, err)
			}
		}
	case schema.KindBool, schema.KindInt, schema.KindFloat, schema.KindDuration, schema.KindSize:
		for _, text := range []string{field.Default, field.Min, field.Max} {
			if _, err := field.Parse(text); err != nil && text != "" {
				return fmt.Errorf("%q is not of type %s", text, field.Kind)
			}
		}
	case schema.KindString, schema.KindFile, schema.KindAny:
	default:
		return fmt.Errorf("a plugin's setting cannot be of type %q", field.Kind)
	}
	return nil
}

var bodyType = regexp.MustCompile(`^(\*/\*|[\w.+-]+/(\*|[\w.+-]+))$`)

func checkBodyTypes(types []string) error {
	for _, mediaType := range types {
		if !bodyType.MatchString(mediaType) {
			return fmt.Errorf("it asks for bodies of %q, which is not a media type such as text/rtf, image/* or */*", mediaType)
		}
	}
	return nil
}
