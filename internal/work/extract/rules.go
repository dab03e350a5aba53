// Package extract reads stored pages under a plan's page rules and plugins, and keeps their content and fields in the crawl.
package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/content"
	"github.com/crawlplan/crawlplan/internal/web/fields"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// maxRecipes bounds the combinations of rules that are kept compiled.
const maxRecipes = 1024

// Rules are a plan's page rules, compiled, and its page plugins. They are safe for concurrent use.
type Rules struct {
	rules   []settings.PageRule
	wheres  []*vm.Program // nil for a rule that is for every page
	plugins []*pagePlugin
	fields  settings.Fields

	mutex   sync.Mutex
	recipes map[string]*recipe // by the numbers of the rules and plugins
}

// recipe is what the rules that match a page come to.
type recipe struct {
	rules   []int
	plugins []*pagePlugin
	skip    bool
	whole   bool               // content: all
	content *selector.Selector // nil unless content is a selector
	remove  []*selector.Selector
	fields  *fields.Set
	digest  string
}

// Compile starts the page plugins on host, which may be nil if there are none. What only they can show to be wrong
// with a plan comes back as [schema.Problems].
func Compile(ctx context.Context, host *plugins.Host, pages settings.Pages) (_ *Rules, err error) {
	r := &Rules{rules: pages.Rules, wheres: make([]*vm.Program, len(pages.Rules)), fields: settings.Fields{}, recipes: map[string]*recipe{}}
	for i, rule := range slices.Backward(pages.Rules) {
		if r.wheres[i], err = compileWhere(rule.Where); err != nil {
			return nil, fmt.Errorf("where of page rule %d: %w", i+1, err)
		}
		maps.Copy(r.fields, rule.Fields)
	}
	if err := r.startPlugins(ctx, host, pages.Plugins); err != nil {
		return nil, err
	}
	return r, nil
}

// Fields gives those of all rules and plugins. A name has the same type in each.
func (r *Rules) Fields() settings.Fields { return r.fields }

// IsEmpty tells whether there is no rule and no plugin, so that no page is skipped.
func (r *Rules) IsEmpty() bool { return len(r.rules)+len(r.plugins) == 0 }

// compileWhere gives nil for a where that was left out.
func compileWhere(where schema.Filter) (*vm.Program, error) {
	if where.Source == "" {
		return nil, nil
	}
	return expr.Compile(where.Source, expr.Env(namesFor(where, &record.Page{})), expr.AsBool())
}

func holds(compiled *vm.Program, where schema.Filter, page *record.Page) (bool, error) {
	if compiled == nil {
		return true, nil
	}
	result, err := expr.Run(compiled, namesFor(where, page))
	if err != nil {
		return false, fmt.Errorf("where %s fails for %q: %w", where.Source, page.View().URL, err)
	}
	return result == true, nil
}

func namesFor(where schema.Filter, page *record.Page) map[string]any {
	names := schema.Encode(page.View())
	maps.Copy(names, where.Names)
	return names
}

// Digest changes with the rules, with a plugin's settings or code, and with a release that reads pages differently.
func (r *Rules) Digest() string {
	var described []any
	for _, plugin := range r.plugins {
		described = append(described, plugin.Digest(), plugin.where)
	}
	return digestOf(r.rules, described)
}

func digestOf(rules any, plugins []any) string {
	encoded, _ := json.Marshal(append([]any{rules}, plugins...)) // they hold only plain values
	return fmt.Sprintf("%016x", xxh3.Hash(fmt.Appendf(encoded, "%d %d", content.Version, fields.Version)))
}

// DigestFor changes whenever a page may read differently: with the page, or with the rules and plugins that match it.
func (r *Rules) DigestFor(page *record.Page) (int64, error) {
	recipe, err := r.recipeFor(page)
	if err != nil {
		return 0, err
	}
	parts := fmt.Appendf(nil, "%s %s %t %q %q %q %d", recipe.digest, page.Signature, page.Body.Length > 0, page.ContentType, page.FetchedAs, page.Language, page.TextSum)
	if len(recipe.plugins) > 0 {
		parts = fmt.Appendf(parts, " %q", page.Title)
	}
	return int64(xxh3.Hash(parts)), nil
}

func (r *Rules) recipeFor(page *record.Page) (*recipe, error) {
	var rules, plugins []int
	for i, rule := range r.rules {
		if matches, err := holds(r.wheres[i], rule.Where, page); err != nil {
			return nil, err
		} else if matches {
			rules = append(rules, i)
		}
	}
	for i, plugin := range r.plugins {
		if matches, err := holds(plugin.compiled, plugin.where, page); err != nil {
			return nil, err
		} else if matches {
			plugins = append(plugins, i)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := fmt.Sprint(rules, plugins)
	if known := r.recipes[key]; known != nil {
		return known, nil
	}
	combined, err := r.combine(rules, plugins)
	if err == nil && len(r.recipes) < maxRecipes {
		r.recipes[key] = combined
	}
	return combined, err
}

// combine lets later rules override content, skip and each field. What they remove adds up.
func (r *Rules) combine(matching, plugins []int) (_ *recipe, err error) {
	all := settings.PageRule{Content: settings.ContentAuto, Fields: settings.Fields{}, Skip: new(bool)}
	for _, i := range matching {
		rule := r.rules[i]
		all.Content, all.Skip = cmp.Or(rule.Content, all.Content), cmp.Or(rule.Skip, all.Skip)
		all.Remove = append(all.Remove, rule.Remove...)
		maps.Copy(all.Fields, rule.Fields)
	}
	combined := &recipe{rules: matching, skip: *all.Skip, whole: all.Content == settings.ContentAll}
	var digests []any
	for _, i := range plugins {
		if !combined.skip {
			combined.plugins, digests = append(combined.plugins, r.plugins[i]), append(digests, r.plugins[i].Digest())
		}
	}
	combined.digest = digestOf(all, digests)
	if !combined.whole && all.Content != settings.ContentAuto {
		if combined.content, err = selector.CSS(all.Content); err != nil {
			return nil, err
		}
	}
	for _, source := range all.Remove {
		matcher, err := selector.CSS(source)
		if err != nil {
			return nil, err
		}
		combined.remove = append(combined.remove, matcher)
	}
	combined.fields, err = fields.Compile(all.Fields)
	return combined, err
}
