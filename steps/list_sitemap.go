package steps

func sitemapSteps() []step { return nil }
