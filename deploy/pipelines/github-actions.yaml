# Call this workflow after the job that upgrades the mesh. It fails unless every workload ends up current.
name: Restart stale workloads
on:
  workflow_call:
    inputs:
      mesh: {type: string, required: true}
      version: {type: string, required: true}
    secrets:
      REMESH_TOKEN: {required: true}
permissions: {}
jobs:
  remesh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install github.com/remesh-dev/remesh/cmd/remesh@latest
      - name: Send the event and wait for the pass
        # Inputs go through variables, so that the shell never reads them as code.
        env:
          REMESH_TOKEN: ${{ secrets.REMESH_TOKEN }}
          URL: ${{ vars.REMESH_URL }}
          MESH: ${{ inputs.mesh }}
          VERSION: ${{ inputs.version }}
        run: remesh send mesh-upgraded --to "$URL" --mesh "$MESH" --version "$VERSION" --strict
