# How `sonoforge import rexsonovqa` sorts that benchmark, which states no categories. Edit, and import again.

# A segment's category by its exact name, as in "Scanning_the_Appendix: abdominal".
segments: {}
# Any other segment takes the first category with a keyword in its name.
keywords:
  obstetric: [trimester, pregnancy, fetus]
  vascular: [aorta, carotid, DVT]
  genitourinary: [kidney, renal, urinary, bladder]
  musculoskeletal: [Achilles, knee, hip, tendon]
  cardiothoracic: [cardiac, lung]
otherwise: abdominal

types:
  Type1_ActionGoalReasoning: action_goal
  Type2_ArtifactResolutionOptimization: artifact_resolution
  Type3_ProcedureContextPlanning: procedure_planning
