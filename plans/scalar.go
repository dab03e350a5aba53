package plans

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

func (s *settingReader) scalar(node *yamltree.Node) any {
	value := node.Value
	switch s.field.Kind {
	case schema.KindAny:
		if real, ok := value.(float64); ok && (math.IsNaN(real) || math.IsInf(real, 0)) {
			return s.fail(node.At, "out-of-range", s.name()+" is not a finite number", "write a number")
		}
		return value
	case schema.KindBool:
		if _, ok := value.(bool); !ok {
			return s.mismatch(node)
		}
		return value
	case schema.KindInt, schema.KindFloat:
		return s.number(node)
	case schema.KindDuration, schema.KindSize:
		return s.quantity(node)
	case schema.KindFile, schema.KindPath, schema.KindCrawl:
		return s.location(node)
	}
	return s.text(node)
}

func (s *settingReader) number(node *yamltree.Node) any {
	whole, isInt := node.Value.(int)
	real, isFloat := node.Value.(float64)
	switch {
	case !isInt && !isFloat, math.IsNaN(real), s.field.Kind == schema.KindInt && real != math.Trunc(real):
		return s.mismatch(node)
	case math.IsInf(real, 0), s.field.Kind == schema.KindInt && math.Abs(real) >= math.MaxInt64:
		return s.fail(node.At, "out-of-range", s.name()+" is too large", "write a smaller number")
	case s.field.Kind == schema.KindInt:
		return s.bounded(node, whole+int(real))
	}
	return s.bounded(node, float64(whole)+real)
}

func (s *settingReader) quantity(node *yamltree.Node) any {
	value, err := s.field.Parse(node.Text)
	if err == nil {
		return s.bounded(node, value)
	}
	unit, fix := "s", "write a number and a unit (ms, s, m, h or d), such as 30s"
	if s.field.Kind == schema.KindSize {
		unit, fix = "MiB", "write a number and a unit (B, KiB, MiB or GiB), such as 10MiB"
	} else if s.field.Never {
		fix += ", or never"
	}
	if amount, err := strconv.ParseFloat(node.Text, 64); err == nil && amount >= 0 {
		return s.fail(node.At, "bad-unit", fmt.Sprintf("%s needs a unit", s.name()), fmt.Sprintf("did you mean %s%s?", node.Text, unit))
	}
	return s.fail(node.At, "bad-unit", fmt.Sprintf("%s must be %s, not %s", s.name(), describeKind(s.field.Kind), quote(node.Text)), fix)
}

func (s *settingReader) bounded(node *yamltree.Node, value any) any {
	for _, bound := range []struct {
		text, words, fix string
		wrong            int
	}{{s.field.Min, "at least", "raise it", -1}, {s.field.Max, "at most", "lower it", 1}} {
		if limit, err := s.field.Parse(bound.text); err == nil && cmp.Compare(number[float64](value), number[float64](limit)) == bound.wrong {
			return s.fail(node.At, "out-of-range", fmt.Sprintf("%s must be %s %s, not %s", s.name(), bound.words, bound.text, node.Text),
				bound.fix)
		}
	}
	return value
}

func (s *settingReader) text(node *yamltree.Node) any {
	if s.field.Enum != nil && !slices.Contains(s.field.Enum, node.Text) {
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s cannot be %s", s.name(), quote(node.Text)),
			text.Suggest(node.Text, "values", s.field.Enum))
	}
	if err := selector.Check(s.field.Format, node.Text); err != nil {
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s cannot be %s", s.name(), quote(node.Text)), err.Error())
	}
	if s.field.Format == "column" {
		s.checkColumn(node.Text, node.At)
	}
	if wanted, fix := checkFormat(s.field.Format, node.Text); wanted != "" {
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s must be %s, not %s", s.name(), wanted, quote(node.Text)), fix)
	}
	return node.Text
}

// checkFormat says what a text should have been, or nothing if it is right.
func checkFormat(format, text string) (wanted, fix string) {
	switch format {
	case "url":
		if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return "an http or https URL", "write it in full, as https://example.org/"
		}
	case "cidr":
		if address, err := netip.ParseAddr(text); err == nil {
			return "a range of addresses", fmt.Sprintf("did you mean %s/%d?", text, address.BitLen())
		} else if _, err := netip.ParsePrefix(text); err != nil {
			return "a range of addresses", "write it as a CIDR, such as 127.0.0.0/8"
		}
	case "share":
		percent, isShare := strings.CutSuffix(text, "%")
		amount, err := strconv.ParseFloat(percent, 64)
		if err != nil || !(amount >= 0) || isShare && amount > 100 || !isShare && amount != math.Trunc(amount) {
			return "a count or a share", "write a whole number such as 100, or a percentage such as 10%"
		}
	}
	return "", ""
}

func (s *settingReader) location(node *yamltree.Node) any {
	text := node.Text
	isURL := strings.Contains(text, "://")
	switch {
	case text == "":
		return s.fail(node.At, "bad-value", s.name()+" is empty", "give it a value, or remove it")
	case s.field.Kind == schema.KindFile:
		return s.file(node)
	case isURL && !strings.HasPrefix(text, "s3://"):
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s cannot be %s", s.name(), quote(text)), "write a path, or an s3:// URL")
	case isURL:
		return text
	case s.field.Kind == schema.KindPath || settings.IsCrawlLocation(text):
		return s.locateAt(node.At, text).path
	case !settings.IsCrawlName(text):
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s is not a name for a crawl", quote(text)),
			"use up to 128 letters, digits, _, - and ., or write a location with a / in it")
	}
	return text
}

func (s *settingReader) mismatch(node *yamltree.Node) any {
	got, fix := quote(node.Text), conversionFix(s.field.Kind)
	switch _, isText := node.Value.(string); {
	case node.Kind == yamltree.List:
		got = "a list"
	case node.Kind == yamltree.Map:
		got = "a map"
	case !isText:
		got = node.Text
	case !s.literal && (s.field.Kind == schema.KindInt || s.field.Kind == schema.KindFloat):
		if _, err := s.field.Parse(node.Text); err == nil {
			fix = "remove the quotes"
		}
	}
	switch {
	case s.field.Kind == schema.KindObject:
		fix = "write keys under it: " + strings.Join(keysOf(s.field.Fields), ", ")
	case s.field.Key == "run" && node.Kind == yamltree.Scalar && !s.literal:
		fix = fmt.Sprintf("no shell reads it; did you mean [%s]?", abbreviate(strings.Join(strings.Fields(node.Text), ", ")))
	case s.field.Kind == schema.KindList && node.Kind == yamltree.Scalar && !s.literal:
		fix = fmt.Sprintf("did you mean [%s]?", abbreviate(node.Text))
	case node.Kind == yamltree.Map && s.field.Kind == schema.KindString:
		fix = `quote a value that holds ": "`
	}
	return s.fail(node.At, "wrong-type", fmt.Sprintf("%s must be %s, not %s", s.name(), describeKind(s.field.Kind), got), fix)
}

func conversionFix(kind schema.Kind) string {
	switch kind {
	case schema.KindBool:
		return "write true or false"
	case schema.KindInt:
		return "write a whole number; in an expression, int() makes one"
	case schema.KindFloat:
		return "write a number; in an expression, float() makes one"
	case schema.KindList:
		return "write [a, b], or a line that starts with a dash for each item"
	case schema.KindMap, schema.KindObject:
		return `write "key: value" lines under it`
	case schema.KindDuration, schema.KindSize:
		return "add a unit, as in ${{ vars.n }}s"
	}
	return "write a single value"
}

// isAssignable tells whether an expression of one kind can give a value for a field of another.
func isAssignable(result, field schema.Kind) bool {
	switch {
	case result == field || result == schema.KindAny || field == schema.KindAny:
		return true
	case field == schema.KindInt || field == schema.KindFloat:
		return result == schema.KindInt || result == schema.KindFloat
	case field == schema.KindMap || field == schema.KindObject:
		return result == schema.KindMap || result == schema.KindObject
	case field == schema.KindDuration || field == schema.KindSize:
		return result == schema.KindString
	}
	return field != schema.KindBool && field != schema.KindList && !isComposite(result)
}

func describeKind(kind schema.Kind) string {
	switch kind {
	case schema.KindBool:
		return "true or false"
	case schema.KindInt:
		return "an integer"
	case schema.KindString:
		return "text"
	case schema.KindObject:
		return "a map"
	case schema.KindFile:
		return "a path"
	case schema.KindFilter, schema.KindCondition:
		return "an expression"
	}
	return "a " + string(kind)
}

// abbreviate shortens a value for a message, and hides its passwords.
func abbreviate(value string) string {
	return text.Cut(credential.Hide(value), 80) // in this order, as a password that is cut off would not be recognized
}

func quote(text string) string { return strconv.Quote(abbreviate(text)) }
