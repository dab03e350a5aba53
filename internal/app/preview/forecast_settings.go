package preview

import "github.com/crawlplan/crawlplan/plans"

// SettingOrigin is a value that a plan sets, and where. A list has one for each of its items.
type SettingOrigin struct {
	Step  string `json:"step,omitempty"`
	Key   string `json:"key"`
	Value string `json:"value"`
	From  string `json:"from"`
}

func settingOrigins(plan *plans.Plan) (origins []SettingOrigin) {
	plan.Root.Walk(func(node *plans.Node) {
		for _, setting := range plan.Settings(node) {
			for i, item := range setting.Items {
				origins = append(origins, SettingOrigin{node.Key, setting.Key, plan.Redact(item), setting.ItemsFrom[i]})
			}
			if len(setting.Items) == 0 && !setting.Default {
				origins = append(origins, SettingOrigin{node.Key, setting.Key, plan.Redact(setting.Value), setting.From})
			}
		}
	})
	return origins
}
