package render

import "strings"

const gutter = 2

// Columns holds the width of each column of a table.
type Columns []int

// Measure returns the columns that hold every row.
func Measure(rows ...[]string) (c Columns) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(c) {
				c = append(c, 0)
			}
			c[i] = max(c[i], width(cell))
		}
	}
	return c
}

// Fits reports whether a row would stay on one line.
func (p *Page) Fits(indent int, c Columns) bool {
	total := indent - gutter
	for _, w := range c {
		total += w + gutter
	}
	return p.Width <= 0 || total <= p.Width
}

// Row writes one row of a table.
func (p *Page) Row(indent int, tone Tone, c Columns, cells []string) {
	var line strings.Builder
	for i, cell := range cells {
		line.WriteString(cell + strings.Repeat(" ", c[i]-width(cell)+gutter))
	}
	p.Line(indent, tone, strings.TrimRight(line.String(), " "))
}

// Table writes rows under a header. Where they do not fit, each becomes its first cell with the others below it.
func (p *Page) Table(indent int, header []string, rows [][]string) {
	if c := Measure(append([][]string{header}, rows...)...); p.Fits(indent, c) {
		p.Row(indent, Faint, c, header)
		for _, row := range rows {
			p.Row(indent, Plain, c, row)
		}
		return
	}
	for _, row := range rows {
		p.Text(indent, Plain, row[0])
		for i, cell := range row[1:] {
			p.Item(indent+2, Faint, strings.ToLower(header[i+1])+": ", Plain, cell)
		}
	}
}
