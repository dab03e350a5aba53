export default { template: '<h1>Mooring</h1><p>Leave slack in the line for the ebb.</p>' };
