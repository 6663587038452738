module example.com/outside

go 1.26.0

require github.com/remesh-dev/remesh v0.0.0

replace github.com/remesh-dev/remesh => ../../../..
