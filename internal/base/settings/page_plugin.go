package settings

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// PagePlugin is a program that reads pages after the page rules.
type PagePlugin struct {
	Run       []string          `key:"run" required:"true" help:"The program and its arguments. It starts in the plan's folder."`
	With      map[string]any    `key:"with" secret:"true" help:"The plugin's settings."`
	Env       map[string]string `key:"env" secret:"true" help:"Environment variables for the program."`
	SHA256    string            `key:"sha256" help:"The checksum that the program's file must have."`
	Where     schema.Filter     `key:"where" format:"page" help:"The pages that it gets, as in a page rule. Left out, it gets every page."`
	Timeout   time.Duration     `key:"timeout" default:"10s" min:"1s" help:"How long it may take over one page."`
	Processes int               `key:"processes" min:"1" max:"1024" help:"The most processes that it gets when it is slow. Left out, one for each core."`

	// Dir and Places are as in a Plugin.
	Dir    string
	Places map[string]schema.Position
	// NamedFields are the fields that the plan names and no page rule has, so that a plugin must declare them.
	// Only the first plugin of a list has them.
	NamedFields []NamedField
}

// NamedField is a place where a plan names a field.
type NamedField struct {
	Name string
	At   schema.Position
}

// Program gives the keys that a page plugin shares with a URL plugin.
func (p PagePlugin) Program() Plugin {
	return Plugin{Run: p.Run, With: p.With, Env: p.Env, SHA256: p.SHA256, Dir: p.Dir, Places: p.Places}
}
