package plans

import "github.com/crawlplan/crawlplan/schema"

// Known gives the settings of a Step as far as they are known outside a run. If a secret is not set, all secrets
// stand as the plan spells them. whole is false if some setting is left out because it depends on the run.
func (p *Plan) Known(step *Node) (with schema.Values, whole bool) {
	if evaluated, err := (&evaluation{secrets: p.secrets}).evaluate(step.with); err == nil && dependenciesOf(secretsAsWritten(step.with)) == 0 {
		return evaluated.(schema.Values), true
	}
	written := secretsAsWritten(step.with)
	return knownValues(written), dependenciesOf(written) == 0
}
