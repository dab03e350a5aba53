package plans

// checkSections finds what is wrong in a layer as a whole.
func (c context) checkSections(added *layer) {
	if added.values["urls"] != nil {
		c.chainOf(c.layers)
	}
}

// lint finds what is wrong in a plan as a whole.
func (l *loader) lint() {
	for _, step := range l.plan.Root.steps() {
		if name, _ := valueAt(step.layers, "agent", "name"); step.spec.Fetches && (name == nil || name == "") {
			l.report(step.At, "missing-agent", step.Uses+" sends requests, so the plan must say who is crawling",
				"add agent: {name: examplebot, contact: https://example.org/bot} at the top")
			break
		}
	}
}
