// Package layout holds the tests of the repository itself: the direction of imports, and the links of the manual.
package layout
