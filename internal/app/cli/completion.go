package cli

import kongcompletion "github.com/jotaen/kong-completion"

type completionCommand struct{ kongcompletion.Completion }

func (c *completionCommand) Help() string {
	return "Example, for ~/.bashrc:\n\n  source <(crawlplan completion -c bash)"
}
