package steps

func sitemapSteps() []step { return []step{sitemapStep()} }
